"""What a confined command may read: the system, and toolchains wherever they live.

This is an allowlist, so other projects, sockets and the secrets in the home folder stay hidden
without being listed.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

SYSTEM = [
    Path(name)
    for name in (
        *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
        *("/snap", "/nix/store", "/gnu/store", "/home/linuxbrew", "/run/current-system"),
        *("/System", "/Library", "/Applications/Xcode.app", "/private/etc", "/private/var/db"),
    )
]
# Only root could read these, but fleet is often root in CI.
SYSTEM_SECRETS = [
    Path("/etc", name)
    for name in ("shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private", "sudoers.d")
]
_IN_HOME = (
    *(".pyenv", ".rbenv", ".nvm", ".asdf", ".volta", ".sdkman", ".rustup", ".ghcup", ".opam"),
    *(".cargo/bin", ".bun/bin", ".deno/bin", ".dotnet", ".tool-versions", ".local/pipx", "sdk"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx"),
    *(".local/share/mise", ".local/share/fnm", ".local/share/pypoetry", ".local/share/virtualenvs"),
    *(".cache/pypoetry/virtualenvs", ".cache/node/corepack", ".cache/ms-playwright"),
)
# Each tool's usual folder in the home folder, the variable that moves it, and the caches in it.
_CACHES = (
    (".local/share/pnpm", None, ["."]),
    (".cargo", "CARGO_HOME", ["registry", "git"]),
    ("go", "GOPATH", ["pkg/mod"]),
    ("go/pkg/mod", "GOMODCACHE", ["."]),
    (".m2", None, ["repository"]),
    (".gradle", "GRADLE_USER_HOME", ["caches"]),
)
_VARIABLES = (
    *("JAVA_HOME", "GOROOT", "PYENV_ROOT", "RUSTUP_HOME", "NVM_DIR", "CONDA_PREFIX", "VIRTUAL_ENV"),
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT"),
)
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")


def readable(env: Mapping[str, str], extra: Iterable[Path] = ()) -> list[Path]:
    home = Path.home()
    on_path = [Path(entry) for entry in env.get("PATH", "").split(os.pathsep)]
    wanted = [
        *SYSTEM,
        Path("/etc/resolv.conf").resolve(),
        *(home / name for name in _IN_HOME),
        *(Path(env[name]) for name in _VARIABLES if name in env),
        *(path for folder in on_path for path in installation(folder)),
        *(path for folder in on_path for path in _linked_from(folder)),
    ]
    return outermost([*(path for path in wanted if not _exposes_home(path)), *extra])


def caches(env: Mapping[str, str]) -> list[Path]:
    home, found = Path.home(), set[Path]()
    for usual, variable, inside in _CACHES:
        moved = env.get(variable or "", "").partition(os.pathsep)[0]  # GOPATH may be a list
        found |= {home / folder / name for folder in (usual, moved) if folder for name in inside}
    return sorted(path for path in found if path.is_dir() and not _exposes_home(path))


def _exposes_home(path: Path) -> bool:
    """Whether the path is the home folder or one of its parents, even by way of a link."""
    return Path.home().resolve().is_relative_to(os.path.realpath(path))


def _linked_from(folder: Path) -> Iterator[Path]:
    """The programs that a folder links to, as ~/.local/bin does, with their installations."""
    if not folder.is_absolute() or any(map(folder.is_relative_to, SYSTEM)):
        return
    with suppress(OSError):
        for link in filter(Path.is_symlink, folder.iterdir()):
            if os.access(link, os.X_OK) and link.is_file():
                programs = (program := link.resolve()).parent
                yield from installation(programs) if programs.name == "bin" else [program]


def own_python() -> Iterator[Path]:
    """What fleet's own scripts need, to run inside a sandbox."""
    return installation(Path(sys.base_prefix, "bin"))


def needed_by(argv: Sequence[str]) -> list[Path]:
    """The files that a command names, and the installations of those that are programs."""
    programs = [Path(found) for found in map(shutil.which, argv) if found]
    folders = [each.parent for path in programs for each in (path, path.resolve())]
    outside_home = [folder for folder in folders if not _exposes_home(folder)]
    named = map(Path, filter(os.path.isfile, argv))
    return [*named, *(path for folder in outside_home for path in installation(folder))]


def installation(programs: Path) -> Iterator[Path]:
    """A folder of programs, and the sibling folders that they need, such as `lib`."""
    yield programs
    if programs.name != "bin":
        return
    yield from (programs.parent / name for name in _BESIDE_BIN)
    if os.access(settings := programs.parent / "pyvenv.cfg", os.R_OK):
        base = re.search(r"^home *= *(.+)$", settings.read_text(errors="replace"), re.MULTILINE)
        if base and Path(base[1]) != programs:
            yield from installation(Path(base[1]))


def outermost(paths: Iterable[Path]) -> list[Path]:
    """The existing paths and their symlink targets, without those that are inside another."""
    present = [path for path in paths if path.is_absolute() and os.access(path, os.F_OK)]
    kept: list[Path] = []
    for path in sorted({*present, *(path.resolve() for path in present)}):
        if not (kept and path.is_relative_to(kept[-1])):
            kept.append(path)
    return kept
