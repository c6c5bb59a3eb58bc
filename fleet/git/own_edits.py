"""The edits that the user made to a file in this repository, as opposed to those that arrived.

A commit's author can be forged, so this goes by the reflog, which no clone or fetch brings along.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fleet import text_files
from fleet.git.command import run_directly

# A rebase, a cherry-pick and a pull make commits too, but of what someone else may have written.
_BY_HAND = re.compile(r"(\w+) (\S+)@\{(\d+)\} commit(?: \((?:initial|amend|merge)\))?: ")


@dataclass(frozen=True, slots=True)
class Edit:
    """A file's text, which is empty where it did not exist. A merge has several `before`."""

    before: Sequence[str]
    after: str


def has_had_a_remote(checkout: Path) -> bool:
    def git(*args: str) -> str:
        return run_directly(checkout, *args).text

    if git("remote") or (checkout / git("rev-parse", "--git-path", "FETCH_HEAD")).exists():
        return True
    return bool(git("log", "-g", "--all", "-1", "--format=%H", "--grep-reflog=^clone: "))


def own_edits(checkout: Path, file: Path) -> Iterator[Edit]:
    """The edit that is not committed yet, if there is one, and then the commits, latest first."""
    path = file.relative_to(checkout).as_posix()

    def text_at(revision: str) -> str:
        found = run_directly(checkout, "cat-file", "--filters", f"{revision}:{path}")
        return text_files.decode(os.fsencode(found.text))

    if os.path.lexists(file) and _is_edited(checkout, path):
        now = str(file.readlink()) if file.is_symlink() else text_files.read_text(file)
        yield Edit([text_at("HEAD"), text_at("MERGE_HEAD")], now)
    for line in _log(checkout, f":(literal){path}", "-g", "--format=%H %gD %gs").split("\n"):
        if entry := _BY_HAND.match(line):
            commit, ref, place = entry.groups()
            amended = f"{ref}@{{{int(place) + 1}}}"
            yield Edit([*map(text_at, (f"{commit}^", f"{commit}^2", amended))], text_at(commit))


def _is_edited(checkout: Path, path: str) -> bool:
    """Whether the file differs from HEAD's, and is not just a copy from another commit."""
    status = ("--no-optional-locks", "status", "--porcelain", "--ignored", "--untracked-files=all")
    if not run_directly(checkout, *status, "--", f":(literal){path}").text:
        return False
    if (checkout / path).is_symlink():
        return True
    blob = run_directly(checkout, "hash-object", "--", path).text
    return not _log(checkout, f":(literal,icase){path}", "-1", f"--find-object={blob}")


def _log(checkout: Path, pathspec: str, *options: str) -> str:
    plain = ("--no-follow", "--no-show-signature")
    return run_directly(checkout, "log", *plain, *options, "--all", "--", pathspec).text
