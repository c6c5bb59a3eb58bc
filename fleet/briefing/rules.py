"""Reads a project's rules files, and those that they import, with no rule twice.

They come from the user's checkout, where no agent can change them.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from board import globs, rule_scope
from fleet.briefing import front_matter, rule_text
from fleet.briefing.instructions import check_size
from fleet.briefing.rule_kinds import KINDS, Kind, at_the_root
from fleet.git.command import Git
from mcp_servers.skill import Skill

ROOT = rule_scope.ROOT
_MAX_IMPORT_DEPTH = 5
_MARKDOWN = (".md", ".mdc", ".markdown")
_UNIGNORED = ("-z", "-c", "-o", "--exclude-standard", "--")


@dataclass(frozen=True)
class RulesFile:
    path: str
    scope: str
    # Without the sections that agents get from another file, which may be all of them.
    text: str
    imported_by: str | None = None


@dataclass
class Rules:
    files: list[RulesFile] = field(default_factory=list)
    # The files that their own tools give to no coding agent unasked.
    unused: list[str] = field(default_factory=list)
    # A sentence on each file that a person would expect agents to get, and that they do not.
    notices: list[str] = field(default_factory=list)
    # Every file that holds rules, under its own name and under those of links to it.
    paths: set[str] = field(default_factory=set)

    def as_skills(self) -> dict[str, Skill]:
        """The rules that an agent loads if their description fits, each named after its file."""
        texts = self.by_scope()
        return {
            re.sub(r"[\s/]+", "-", file.path): Skill(topic, texts.pop(file.scope), {})
            for file in self.files
            if file.scope in texts and (topic := rule_scope.topic_of(file.scope))
        }

    def by_scope(self) -> dict[str, str]:
        scopes: defaultdict[str, list[RulesFile]] = defaultdict(list)
        for file in filter(lambda each: each.text, self.files):
            scopes[file.scope].append(file)
        return {scope: _joined(files) for scope, files in scopes.items()}


async def find_rules(git: Git, read: Callable[[Path], str]) -> dict[str, str]:
    """The text of each scope's rules."""
    return (await read_rules(git, read)).by_scope()


async def read_rules(git: Git, read: Callable[[Path], str]) -> Rules:
    reader = _Reader(git, cache(read))
    found = [(ROOT, kind, file) for kind, file in at_the_root(git.folder)]
    patterns = (f":(glob)*/**/{kind.files}" for kind in KINDS)
    nested = await git.fields("ls-files", *_UNIGNORED, *patterns)
    found += sorted(_placed(git.folder, nested), key=lambda e: (e[0], KINDS.index(e[1]), e[2]))
    scoped = [each for place in found if (each := await reader.scoped(*place))]
    # Wider scopes go first, since narrower ones leave out what those have.
    for scope, file, body in sorted(scoped, key=lambda each: _width(each[0])):
        await reader.add(scope, file, body)
    return reader.rules


def _placed(checkout: Path, paths: list[str]) -> Iterator[tuple[str, Kind, Path]]:
    """Each file below the root that is of a kind, with the folder that it is for."""
    for path in dict.fromkeys(paths):
        parts = path.split("/")
        places = (
            ("/".join(parts[:depth]), kind)
            for depth in range(len(parts))
            for kind in KINDS
            if globs.covers([kind.files], "/".join(parts[depth:]))
        )
        folder, kind = next(places, ("", None))
        if folder and kind:
            yield folder, kind, checkout / path


def _width(scope: str) -> tuple[bool, bool]:
    return scope != ROOT, scope.startswith("/")


def _joined(files: list[RulesFile]) -> str:
    if len(files) == 1:
        return files[0].text
    return "\n\n".join(f"From {file.path}:\n\n{file.text}" for file in files)


@dataclass
class _Reader:
    git: Git
    read: Callable[[Path], str]
    rules: Rules = field(default_factory=Rules)
    # The scopes in which each file, and each section, has been given.
    _given: defaultdict[Path | str, list[str]] = field(default_factory=lambda: defaultdict(list))

    async def scoped(self, folder: str, kind: Kind, file: Path) -> tuple[str, Path, str] | None:
        """The scope of a rules file, the file, and its text."""
        if not os.path.isfile(file):  # noqa: PTH113 (Path.is_file raises in a locked folder)
            return None
        # At the root, a link out of the checkout needs the user's trust.
        is_trusted = folder == ROOT and self._inside(file) is None
        is_linked = self._inside(file) != self._name(file)
        if is_linked and not is_trusted and (why := await self._unfit(file)):
            self.rules.notices.append(f"{self._name(file)} is left out. It links to a file {why}.")
            return None
        text = self._text(file)
        document = front_matter.parse(text)
        if scope := kind.scope(folder, document):
            return scope, file, document.body if kind.globs_field else text
        self.rules.unused.append(self._name(file))
        return None

    async def add(self, scope: str, file: Path, text: str, above: tuple[str, ...] = ()) -> None:
        """Add a file, and then those that it imports. `above` has those that led to it."""
        name, real = self._name(file), _real(file)
        self.rules.paths.update(filter(None, [name, self._inside(file)]))
        is_repeated, is_markdown = self._has(real, scope), not above or file.suffix in _MARKDOWN
        if text and not (is_repeated and (above or self._lists(name))):
            new = self._new_part(scope, text, is_markdown=is_markdown)
            self.rules.files.append(RulesFile(name, scope, new, above[-1] if above else None))
        if is_repeated:
            return
        self._given[real].append(scope)
        for path in rule_text.imports(text) if is_markdown else ():
            await self._import(scope, file, path, (*above, name))

    async def _import(self, scope: str, importer: Path, path: str, above: tuple[str, ...]) -> None:
        # Claude's paths start at the file, and Cursor's at the root.
        folders = (_real(importer).parent, importer.parent, self.git.folder)
        named = Path.home() / path[2:] if path.startswith("~/") else path
        places = (Path(os.path.normpath(each / named)) for each in folders)
        if not (file := next(filter(os.path.isfile, places), None)):
            why = "that does not exist" if path.endswith(_MARKDOWN) else None
        elif len(above) > _MAX_IMPORT_DEPTH:
            why = f"over {_MAX_IMPORT_DEPTH} imports deep"
        else:
            why = await self._unfit(file)
        if why:
            self.rules.notices.append(f"@{path} in {above[-1]} is left out. It names a file {why}.")
        elif file:
            text = self._text(file)
            body = front_matter.parse(text).body if file.suffix in _MARKDOWN else text
            await self.add(scope, file, body, above)

    async def _unfit(self, file: Path) -> str | None:
        """Why it may not go to a model. A checkout's rules must not send one the user's secrets."""
        path = self._inside(file)
        if path is None or ".git" in path.lower().split("/"):
            return "outside the checkout"
        if path.endswith(_MARKDOWN):
            return None
        listed = await self.git.fields("ls-files", "--eol", *_UNIGNORED, f":(literal){path}")
        if not listed:
            return "that git ignores"
        return "that is not text" if "w/-text" in listed[0].partition("\t")[0] else None

    def _new_part(self, scope: str, text: str, *, is_markdown: bool) -> str:
        parts = rule_text.sections(text) if is_markdown else [rule_text.Section(text, text)]
        new = [each for each in parts if not self._has(each.words, scope)]
        for each in new:
            self._given[each.words].append(scope)
        kept = "\n".join(each.text for each in new).strip()
        return "" if len(new) < len(parts) and re.fullmatch("# .*", kept) else kept

    def _has(self, what: Path | str, scope: str) -> bool:
        return any(rule_scope.includes(each, scope) for each in self._given[what])

    def _lists(self, name: str) -> bool:
        return any(each.path == name for each in self.rules.files)

    def _text(self, file: Path) -> str:
        check_size(file)
        return self.read(file).strip()

    def _name(self, file: Path) -> str:
        is_below = file.is_relative_to(self.git.folder)
        return str(file.relative_to(self.git.folder) if is_below else self._inside(file))

    def _inside(self, file: Path) -> str | None:
        """Its real path in the checkout."""
        real, checkout = _real(file), _real(self.git.folder)
        return str(real.relative_to(checkout)) if real.is_relative_to(checkout) else None


def _real(file: Path) -> Path:
    return Path(os.path.realpath(file))
