"""Whether the user has accepted what a checkout's files would start, open or send."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from board.errors import Refused
from fleet.briefing import rules, skills
from fleet.config.grants import added_by
from fleet.formatting import listed
from fleet.project import Project
from fleet.text_files import read_text
from mcp_servers.atomic_write import write_atomically


def requested(project: Project) -> list[str]:
    return [*added_by(project.checkout), *_instructions(project.checkout)]


def not_yet_accepted(project: Project) -> list[str]:
    accepted = []
    with suppress(OSError):
        accepted = _record(project).read_bytes().split()
    return [line for line in requested(project) if _digest(line) not in accepted]


def accept(project: Project, lines: Sequence[str]) -> None:
    """`lines` must be the ones that the person was shown, since the files may have changed."""
    kept = set(requested(project)) - set(not_yet_accepted(project))
    project.make_home()
    write_atomically(_record(project), b"\n".join(map(_digest, [*kept, *lines])))


def refuse_if_new(project: Project) -> None:
    if lines := not_yet_accepted(project):
        raise Refused(
            "\n  ".join(["You have not accepted that this checkout's files would:", *lines]),
            "To accept it, run `fleet trust`.",
        )


def _instructions(checkout: Path) -> Iterator[str]:
    for name, skill in skills.of_checkout(checkout, read_text).items():
        files = f", with its files {listed(list(skill.files))}" if skill.files else ""
        yield f"Offer agents the skill {name}{files}"
    for file in (*(checkout / name for name in rules.NAMES), *skills.files_in(checkout)):
        if not (real := Path(os.path.realpath(file))).is_relative_to(checkout):
            yield f"Send {real} to the model, since {file.relative_to(checkout)} links to it"


def _record(project: Project) -> Path:
    """The file of what was accepted. It is outside the repository, so no download brings one."""
    return project.home / "trusted"


def _digest(line: str) -> bytes:
    return hashlib.sha256(ascii(line).encode()).hexdigest().encode()
