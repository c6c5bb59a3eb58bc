"""Finding skills: folders with a SKILL.md, in the checkout and in the user's home folder."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import platformdirs

from board.errors import InvalidInput
from board.tokens import estimate_tokens
from fleet.briefing import front_matter
from fleet.briefing.instructions import check_size
from fleet.formatting import one_line
from mcp_servers.skill import SKILL_FILE, Skill

_FOLDERS = (".agents/skills", ".claude/skills")
_MAX_FILES = 100
_MAX_NAME_CHARS = 255
_DESCRIPTION_CHARS = (1024, 300, 120, 40)


def user_folders() -> list[Path]:
    own = platformdirs.user_config_path("fleet") / "skills"
    return [own, *(Path.home() / folder for folder in _FOLDERS)]


def find_skills(checkout: Path, read: Callable[[Path], str]) -> tuple[dict[str, Skill], list[str]]:
    """The skills by name, and notices about unusable ones. The project's override the user's."""
    own = (file for folder in user_folders() for file in _skill_files(folder))
    return _load_all([*files_in(checkout), *own], read)


def of_checkout(checkout: Path, read: Callable[[Path], str]) -> dict[str, Skill]:
    return _load_all(files_in(checkout), read)[0]


def files_in(checkout: Path) -> list[Path]:
    return [file for folder in _FOLDERS for file in _skill_files(checkout / folder)]


def _skill_files(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"*/{SKILL_FILE}"))


def _load_all(files: list[Path], read: Callable[[Path], str]) -> tuple[dict[str, Skill], list[str]]:
    skills: dict[str, Skill] = {}
    notices = []
    for file in files:
        try:
            for name, skill in _load(file, read):
                skills.setdefault(name, skill)
        except InvalidInput as error:
            notices.append(f"The skill {file} is left out. {error.cause} {error.fix}")
    return dict(sorted(skills.items())), notices


def index(skills: Mapping[str, Skill], tokens: int) -> str:
    """List every skill for the prompt, shortening the descriptions until the list fits."""
    for width in _DESCRIPTION_CHARS:
        lines = (f"- {name}: {one_line(each.description, width)}" for name, each in skills.items())
        if estimate_tokens(text := "\n".join(lines)) <= tokens:
            break
    return text


def _load(file: Path, read: Callable[[Path], str]) -> Iterator[tuple[str, Skill]]:
    if not os.path.isfile(file):  # noqa: PTH113 (Path.is_file raises in a locked folder)
        raise InvalidInput("It is not a readable file.", "Replace it with one, or remove it.")
    check_size(file)
    document = front_matter.parse(read(file))
    if document.flag("disable-model-invocation"):
        return
    first_line = document.body.partition("\n")[0].lstrip("# ")
    description = f"{document.text('description') or first_line} {document.text('when_to_use')}"
    if not description.strip():
        raise InvalidInput("It is empty.", "Write its instructions, or remove it.")
    name = re.sub(r"[\s/]+", "-", document.text("name") or file.parent.name)
    if len(name) > _MAX_NAME_CHARS or not name.isprintable():
        raise InvalidInput(
            f"Its name is not text of at most {_MAX_NAME_CHARS} characters.",
            "Give it a short `name:`.",
        )
    yield name, Skill(description.strip(), document.body, _files_beside(file))


def _files_beside(file: Path) -> dict[str, Path]:
    folder = file.parent.resolve()
    inside = (
        each
        for each in folder.rglob("*")
        if each.is_file() and each.name != SKILL_FILE and each.resolve().is_relative_to(folder)
    )
    paths = {str(each.relative_to(folder)): each for each in islice(inside, 10 * _MAX_FILES)}
    shown = sorted(path for path in paths if path.isprintable() and "/." not in f"/{path}")
    return {path: paths[path] for path in shown[:_MAX_FILES]}
