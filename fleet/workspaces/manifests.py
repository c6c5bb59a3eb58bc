"""The files that decide what `setup` installs."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

NAMES = (
    *("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "*requirements*.in"),
    *("constraints*.txt", "Pipfile", "environment.yml", "uv.toml", "pip.conf", "*.lock"),
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-*.yaml", "bun.lockb"),
    *(".npmrc", ".yarnrc*", ".pnpmfile.cjs", "Cargo.toml", "go.mod", "go.sum", "go.work"),
    *("Gemfile", "composer.json", "pom.xml", "*.gradle", "*.gradle.kts", "mix.exs"),
)
_SCRIPT = re.compile(
    r"(?:(?<=-r )|(?<![\w./-])(?=\./|(?:bin|scripts?|tools)/))[\w./-]+"
    r"|[\w./-]+\.(?:sh|py|[cm]?js|ts|rb)\b"
)


class Manifests:
    def __init__(self, setup: Sequence[str]) -> None:
        # A script that `setup` names runs with the network too, so it counts as a manifest.
        text = "\n".join(setup)
        self._scripts = {path.removeprefix("./") for path in _SCRIPT.findall(text)}
        if re.search(r"\bmake\b", text):
            self._scripts.add("Makefile")

    def __contains__(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        listed = any(fnmatchcase(name, glob) for glob in NAMES)
        return listed or path in self._scripts or folder.rpartition("/")[2] == "requirements"


def fingerprint(root: Path, paths: Iterable[str]) -> dict[str, bytes]:
    present = [path for path in paths if (root / path).is_file()]
    return {path: hashlib.sha256((root / path).read_bytes()).digest() for path in present}
