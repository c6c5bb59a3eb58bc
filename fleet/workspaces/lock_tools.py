"""The lock files that fleet makes again: the command for each, and the versions that it pins."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

# A package's name and version.
Pin = tuple[str, str]


@dataclass(frozen=True)
class LockTool:
    # Brings the lock file in line with the manifests, and keeps each version that still fits.
    command: str
    # The project's own packages are left out, since their manifests set their versions.
    pins: Callable[[str], Iterable[Pin]]
    also_writes: tuple[str, ...] = ()

    def command_for(self, path: str) -> str:
        folder = posixpath.dirname(path)
        return f"cd {shlex.quote(f'./{folder}')} && {self.command}" if folder else self.command

    def written_with(self, path: str) -> set[str]:
        return {path, *(posixpath.join(posixpath.dirname(path), n) for n in self.also_writes)}


def _toml_pins(is_pinned: Callable[[str], bool]) -> Callable[[str], Iterator[Pin]]:
    """`is_pinned` is given a package's source, as text."""

    def pins(text: str) -> Iterator[Pin]:
        for package in tomllib.loads(text).get("package", ()):
            if is_pinned(source := str(package.get("source", ""))):
                commit = re.search(r"\b[0-9a-f]{40}\b", source)
                yield package["name"], commit[0] if commit else package["version"]

    return pins


def _npm_pins(text: str) -> Iterator[Pin]:
    lock = json.loads(text)
    for folder, package in lock.get("packages", {}).items():
        if "node_modules/" in folder and "version" in package:
            yield folder.rpartition("node_modules/")[2], package["version"]
    if "packages" not in lock:  # the format of npm 6
        yield from ((name, each["version"]) for name, each in lock.get("dependencies", {}).items())


_PNPM_PIN = re.compile(r"^  '?/?(@?[^@\s':]+)[@/](\d[^\s(':_]*).*:", re.MULTILINE)
_YARN_PIN = re.compile(
    r'^"?(@?[^@\s"]+)@(?!workspace:|file:|link:|portal:).*:\r?\n  version:? "?([^"\s]+)',
    re.MULTILINE,
)
_NPM = LockTool("npm install --package-lock-only --ignore-scripts --no-audit --no-fund", _npm_pins)

_TOOLS = {
    "uv.lock": LockTool(
        "uv lock", _toml_pins(lambda source: source.startswith(("{'registry'", "{'git'")))
    ),
    # Poetry 1 needs an option to keep the versions, and Poetry 2 refuses it.
    "poetry.lock": LockTool(
        "poetry lock $(poetry lock --help | grep -om1 -e --no-update)",
        _toml_pins(lambda source: "'directory'" not in source),
    ),
    "package-lock.json": _NPM,
    "npm-shrinkwrap.json": _NPM,
    "pnpm-lock.yaml": LockTool(
        "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts", _PNPM_PIN.findall
    ),
    # Yarn 1 cannot write the lock file without installing.
    "yarn.lock": LockTool(
        "if grep -q ^__metadata: yarn.lock; then yarn install --mode=update-lockfile; "
        "else yarn install --ignore-scripts --ignore-engines --non-interactive; fi",
        _YARN_PIN.findall,
    ),
    "Cargo.lock": LockTool("cargo update --workspace", _toml_pins(bool)),
    # It holds only checksums. The versions are in go.mod, and Go never picks a later one.
    "go.sum": LockTool("go get -t ./...", lambda _: (), also_writes=("go.mod",)),
}


def tool_for(path: str) -> LockTool | None:
    return _TOOLS.get(posixpath.basename(path))


def pins_in(path: str, content: bytes) -> set[Pin]:
    """A file that cannot be parsed has none."""
    try:
        found = _TOOLS[posixpath.basename(path)].pins(content.decode("utf-8-sig"))
        return {(str(name), str(version)) for name, version in found}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return set()


def lost_pins(base: set[Pin], theirs: set[Pin], own: set[Pin], result: set[Pin]) -> list[Pin]:
    """The versions that a merge should keep, and that the result has replaced with others.

    A package that only `own` has may get another version, since no landed work relies on it.
    """
    wanted = (theirs & own) | (theirs | own) - base
    moved = {name for name, _ in result - wanted} & {name for name, _ in base | theirs}
    return sorted(pin for pin in wanted - result if pin[0] in moved)
