"""Finds names that differ only in case, which macOS and Windows cannot check out together."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from board.cards import Work
from fleet.git.repository import Merge, Repository

# Paths of files or folders that would be one.
Clash = tuple[str, ...]

_MAX_FOLDERS = 200  # more might not fit on a command line


async def added_clashes(repository: Repository, work: Work) -> list[Clash]:
    """The clashes that the work adds a name to. Those that the project had are its own affair."""
    git = repository.git.with_env(GIT_LITERAL_PATHSPECS="1")
    listing = ("-t", "-z", "--name-only")
    added = set(
        await git.fields("diff-tree", "-r", *listing, "--diff-filter=A", work.base, work.head)
    )
    if not added:
        return []
    folders = {path.rpartition("/")[0] or "." for path in added} - added
    which = [f"{folder}/" for folder in folders] if len(folders) <= _MAX_FOLDERS else []
    depth = [] if which else ["-r"]
    beside = await git.fields("ls-tree", *depth, *listing, work.head, "--", *which)
    return [clash for clash in clashes({*added, *beside}) if added.intersection(clash)]


def clashes(paths: Iterable[str]) -> list[Clash]:
    """macOS also takes the two ways to encode an accented letter for the same."""
    alike = defaultdict(list)
    for path in sorted(paths):
        folder, _, name = path.rpartition("/")
        alike[folder, unicodedata.normalize("NFD", name).casefold()].append(path)
    return [tuple(names) for names in alike.values() if len(names) > 1]


async def with_clashes(repository: Repository, work: Work, onto: str, merge: Merge) -> Merge:
    """The merge, in which a clash between the work and what it went onto is a conflict."""
    if not merge.clean or work.base == onto:
        return merge
    if found := set(await added_clashes(repository, Work(onto, merge.tree))):
        found -= set(await added_clashes(repository, work))  # the gates have judged these
    paths = sorted(path for clash in found for path in clash)
    return Merge(merge.tree, clean=False, conflicts=paths) if paths else merge
