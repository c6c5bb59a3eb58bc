"""The stack: a base's landed cards that are not yet delivered, in order, each one commit.

queue.py            Lands finished cards. `candidates.py` and `message.py` prepare each one.
reverts.py          Fits a revert to the other cards that made one of the same changes.
reverted_cards.py   Keeps in git which card a revert reverts.
lookahead.py        Checks the trees that the queue is about to ask for, while checks are slow.
build.py            Puts changes on a commit, and checks them. Every branch is made here.
rejections.py       Hands a conflict or a failed check back to the card's agent.
broken_checks.py    Flags a card that breaks an earlier card's own check.
decisions.py        Approves a card, sends it back or takes it back, whoever decides.
steering.py         Sends back the cards that have a decision to hear, or a new brief or rules.
followers.py        Tells a group's followers that their pilot was sent back.
rules_watch.py      Notices that a rules file has changed.
reopening.py        Sends several back for a person. `reworked.py` tells or flags their descendants.
withdraw.py         Takes cards and their descendants off the stack, on the board only.
stack.py            Rebuilds the branch after that. `stacks.py` has a stack for each base.
snapshot.py         Compares the board with git, and `reconcile.py` then corrects the board.
conditions.py       Keeps parents, flags and the need for approval in git, for a lost board.
pushed_work.py      Knows which pull requests have work that was taken back.
merged_anyway.py    Corrects the board if one of those is merged.
unowned_commits.py  Makes a card of people's commits that no longer apply.
fresh_clone.py      Finds in git what earlier clones did for a plan's cards.
upgrade.py          Converts an old board, once.
"""
