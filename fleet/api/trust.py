"""Whether the user has accepted what a checkout's files would start, open or send."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from board.errors import InvalidInput, Refused
from fleet.briefing import skills
from fleet.briefing.rule_kinds import at_the_root
from fleet.config.files import FILE_NAME
from fleet.config.grants import Exposure, added_by
from fleet.config.loading import load
from fleet.formatting import listed
from fleet.git.own_edits import has_had_a_remote, own_edits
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
        raise _refusal(lines)


def refuse_if_from_a_remote(project: Project) -> None:
    """The check where no one can be asked. In CI, whoever set up the job chose the checkout."""
    if os.environ.get("CI"):
        return
    lines = [line for line in not_yet_accepted(project) if isinstance(line, Exposure)]
    if not (lines and has_had_a_remote(project.checkout)):
        return
    foreign = _not_written_here(project.checkout, set(lines))
    if own := [line for line in lines if line not in foreign]:
        accept(project, own)  # the reflog that shows it expires
    if foreign:
        raise _refusal([line for line in lines if line in foreign])


def _refusal(lines: Sequence[str]) -> Refused:
    # A line break in a command must not pass for the start of another item.
    items = [line.replace("\n", r"\n") for line in lines]
    return Refused(
        "\n  ".join(["You have not accepted that this checkout's files would:", *items]),
        "To accept it, run `fleet trust`.",
    )


def _not_written_here(checkout: Path, lines: set[str]) -> set[str]:
    """The lines that no edit of the user's added. To edit a file adopts no other line of it."""
    lines = lines - {line for line, file in _links_out(checkout) if _linked_here(checkout, file)}
    # To turn on a file of MCP servers is not to write them, so they need an edit of that file.
    names = load(checkout).hub.mcp_files
    emptied = {checkout / name: "{}" for name in names if not name.startswith("~")}
    servers = lines - set(added_by(checkout, emptied))
    others = _never_added(lines - servers, checkout, checkout / FILE_NAME, emptied)
    for file in emptied:
        servers = _never_added(servers, checkout, file, emptied)
    return servers | others


def _never_added(
    lines: set[str], checkout: Path, file: Path, emptied: Mapping[Path, str]
) -> set[str]:
    def granted(text: str) -> set[str]:
        return set(added_by(checkout, {**emptied, file: text or emptied.get(file, "")}))

    real = Path(os.path.realpath(file))
    edits = own_edits(checkout, real) if real.is_relative_to(checkout) else iter(())
    while lines and (edit := next(edits, None)):
        with suppress(InvalidInput):  # what an edit added to a broken file is unknown
            lines = lines - granted(edit.after).difference(*map(granted, set(edit.before)))
    return lines


def _linked_here(checkout: Path, file: Path) -> bool:
    """Whether the user made each link on the way to the file."""
    inside = (each for each in (file, *file.parents) if checkout in each.parents)
    return all(
        any(Path(edit.after) == link.readlink() for edit in own_edits(checkout, link))
        for link in filter(Path.is_symlink, inside)
    )


def _instructions(checkout: Path) -> Iterator[str]:
    for name, skill in skills.of_checkout(checkout, read_text).items():
        files = f", with its files {listed(list(skill.files))}" if skill.files else ""
        yield f"Offer agents the skill {name}{files}"
    yield from (line for line, _ in _links_out(checkout))


def _links_out(checkout: Path) -> Iterator[tuple[Exposure, Path]]:
    for file in (*(file for _, file in at_the_root(checkout)), *skills.files_in(checkout)):
        if not (real := Path(os.path.realpath(file))).is_relative_to(checkout):
            name = file.relative_to(checkout)
            yield Exposure(f"Send {real} to the model, since {name} links to it"), file


def _record(project: Project) -> Path:
    """The file of what was accepted. It is outside the repository, so no download brings one."""
    return project.home / "trusted"


def _digest(line: str) -> bytes:
    return hashlib.sha256(ascii(line).encode()).hexdigest().encode()
