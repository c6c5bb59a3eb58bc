"""Fleet's use of git. Nothing here changes the user's checkout.

command.py      Runs git. `repository.py` and `worktree.py` are the operations on it.
objects.py      Looks up refs and objects, and `settings.py` reads git's config.
batches.py      Does for any number of cards, in a few processes, what would take one for each.
blobs.py        Reads and replaces whole files of a tree.
flushing.py     Makes a ref, and what it leads to, outlast a power cut.
base.py         The user's branch. `delivered.py` tells which of a stack's commits it has.
card_branch.py  A card's checkpoints. `own_work.py` keeps what it changed, once it has landed.
                `card_identity.py` finds a plan's card in another clone's history.
changes.py      Compares two changes, and finds what they share.
additions/      Merges additions at one place. `merge_report.py` reads git's conflicts for it.
kept_stash.py   Keeps an agent's stash with those checkpoints.
integration.py  The refs of a stack.
remote.py       Fetching and pushing, with the branches of `request_branch.py`.
own_edits.py    Tells the user's edits of a file from those that a remote brought.
name_clashes.py Finds names that differ only in case.
patch.py        Parses a diff. `numbered_diff.py` lays it out for a person.
others_work.py  Finds what other people have changed on a branch that fleet pushed.
message_text.py Keeps a model's text from acting as anything but text in a commit message.
bundles.py      Moves commits between repositories.
preflight.py    Finds, before any work, what would fail late in a run.

`hooks.py`, `sparse.py` and `submodules.py` each handle that feature of git. `bounded_dict.py`
keeps caches small.
"""
