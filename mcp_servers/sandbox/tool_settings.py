"""Copies of the files that tell the user's tools which registries and versions to use.

Without them a check could run another version than the user's shell, and `setup` would ask a public
registry for a private package. The copies have no logins.
"""

import os
import re
from collections.abc import Collection, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from mcp_servers.atomic_write import write_atomically
from mcp_servers.sandbox.locations import locate, locate_all
from mcp_servers.sandbox.logins import without_logins
from mcp_servers.sandbox.spec import SandboxSpec

# Tools look for these in the project's folder, and most also in each folder above it.
_IN_ANY_FOLDER = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "uv.toml", "poetry.toml"),
    *(".cargo/config.toml", ".cargo/config", "rust-toolchain", "rust-toolchain.toml"),
    *(".tool-versions", "mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml"),
    *(".python-version", ".node-version", ".nvmrc", ".ruby-version", ".java-version"),
)
_IN_HOME = (
    *_IN_ANY_FOLDER,
    *(".config/pnpm/rc", ".config/pnpm/config.yaml", ".config/pnpm/auth.ini", ".bunfig.toml"),
    *(".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".config/pdm/config.toml"),
    *(".config/uv/.python-version", ".config/pypoetry/config.toml", ".condarc", ".config/go/env"),
    *(".m2/settings.xml", ".m2/toolchains.xml", ".gradle/gradle.properties", ".gemrc", ".asdfrc"),
    *(".gradle/init.gradle", ".gradle/init.gradle.kts", ".config/mise/config.toml"),
)
_FOLDERS_IN_HOME = (".gradle/init.d", ".config/mise/conf.d")
_MAX_BYTES = 1_000_000
# Folders that a tool writes to. Without the line, it uses one in the sandbox's own home folder.
_SCRATCH = re.compile(
    r"^[ \t]*(cache|(cache|store|target)-?dir|cacheFolder|GOCACHE)[ \t]*[=:][ \t]*[\"']?/.*$"
    r"|<localRepository>.*</localRepository>",
    re.MULTILINE | re.IGNORECASE,
)
# Certificates to trust, and registries that are folders.
_NEEDED_PATH = re.compile(
    r"""(?:ca_?(?:file|info)(?:path)?|^cert|find.links)[ \t]*[=:][ \t"'\[]*(/[^\s"',\]]+)"""
    r"""|file://(/[^\s"',\]|<]+)""",
    re.MULTILINE | re.IGNORECASE,
)
_TOOLS_VARIABLE = re.compile(r"(PIP|UV|NPM_CONFIG|CARGO)_|GOPROXY", re.IGNORECASE)


@dataclass(frozen=True)
class ToolSettings:
    """Each mapping holds the files' original text."""

    # By their usual paths in the home folder.
    in_home: Mapping[str, str] = field(default_factory=dict)
    # Those of the checkout that are not in git, by their relative paths.
    in_checkout: Mapping[str, str] = field(default_factory=dict)
    # The nearest of each name in the folders above the checkout: its real path, and its text.
    above: Mapping[str, tuple[Path, str]] = field(default_factory=dict)
    # The files whose logins `setup` gets, as "~/PATH" or as a path in the checkout.
    logins: Collection[str] = ()

    @classmethod
    def find(
        cls, env: Mapping[str, str], checkout: Path, skip: Container[str], logins: Collection[str]
    ) -> Self:
        """`skip` has the paths that a worktree gets in another way."""
        at_home = [*_IN_HOME, *(path[2:] for path in logins if path.startswith("~/"))]
        at_home += [
            f"{f}/{file.name}" for f in _FOLDERS_IN_HOME for file in locate(f, env).glob("*")
        ]
        local = [*_IN_ANY_FOLDER, *(path for path in logins if not path.startswith("~/"))]
        above = {
            name: (folder / name, text)
            for folder in reversed(checkout.parents)
            if folder != Path.home()
            for name, text in _read({name: folder / name for name in _IN_ANY_FOLDER}).items()
        }
        return cls(
            _read(locate_all(at_home, env)),
            _read({name: checkout / name for name in local if name not in skip}),
            above,
            logins,
        )

    def for_another_machine(self, variables: Container[str]) -> Self:
        """With only the logins that the config names, and with no paths above the checkout."""

        def safe(name: str, text: str) -> str:
            return text if name in self.logins else without_logins(text, variables)

        in_home = {name: text for name, (_, text) in self.above.items()} | dict(self.in_home)
        return replace(
            self,
            in_home={name: safe(f"~/{name}", text) for name, text in in_home.items()},
            in_checkout={name: safe(name, text) for name, text in self.in_checkout.items()},
            above={},
        )

    def over(self, others: Self) -> Self:
        return replace(
            others,
            in_home={**others.in_home, **self.in_home},
            in_checkout={**others.in_checkout, **self.in_checkout},
        )

    def needed_paths(self, env: Mapping[str, str]) -> list[Path]:
        texts = [*self.in_home.values(), *self.in_checkout.values()]
        texts += [text for _, text in self.above.values()]
        texts += [f"{name}={value}" for name, value in env.items() if _TOOLS_VARIABLE.match(name)]
        return [Path(a or b) for text in texts for a, b in _NEEDED_PATH.findall(text)]

    def mounts(self, private: Path) -> dict[Path, Path]:
        """The files from above the checkout: each one's own path, and its copy's."""
        return {real: private / name for name, (real, _) in self.above.items()}

    def install(self, spec: SandboxSpec) -> None:
        self.install_in_home(spec)
        for name, text in self.in_checkout.items():
            _write(spec.worktree / name, self._copy(name, text, spec))
        # This folder is the worktree's parent, for the sandboxes that cannot mount.
        for name, (_, text) in self.above.items():
            _write(spec.private / name, self._copy("", text, spec))

    def install_in_home(self, spec: SandboxSpec) -> None:
        for name, text in self.in_home.items():
            _write(spec.home / name, self._copy(f"~/{name}", text, spec))

    @contextmanager
    def with_logins(self, installing: SandboxSpec, usual: SandboxSpec) -> Iterator[None]:
        """The copies have the logins that the config names, for as long as the block lasts."""
        try:
            self.install(installing)
            yield
        finally:
            self.install(usual)

    def _copy(self, name: str, text: str, spec: SandboxSpec) -> str:
        text = _SCRATCH.sub("", text)
        return text if spec.installing and name in self.logins else without_logins(text, spec.env)


def _read(files: Mapping[str, Path]) -> dict[str, str]:
    found = {}
    for name, file in files.items():
        with suppress(OSError):
            if file.is_file() and file.stat().st_size <= _MAX_BYTES:
                found[name] = os.fsdecode(file.read_bytes())
    return found


def _write(file: Path, text: str) -> None:
    with suppress(OSError):  # a command has put something else at this path
        if Path(os.path.realpath(file.parent)) == file.parent:  # or a link that leads out
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, os.fsencode(text))
