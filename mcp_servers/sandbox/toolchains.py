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

from mcp_servers.sandbox.locations import locate_all

SYSTEM = [
    Path(name)
    for name in (
        *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
        *("/snap", "/nix/store", "/gnu/store", "/home/linuxbrew", "/run/current-system"),
        *("/System", "/Library", "/private/etc", "/private/var/db", "/private/var/select"),
    )
]
# Only root could read these, but fleet is often root in CI.
SYSTEM_SECRETS = [
    Path("/etc", name)
    for name in ("shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private", "sudoers.d")
]
# These and the caches are named by their usual places in the home folder.
_TOOLCHAINS = (
    *(".pyenv", ".rbenv", ".nvm", ".asdf", ".volta", ".sdkman", ".rustup", ".ghcup", ".opam"),
    *(".cargo/bin", ".bun/bin", ".deno/bin", ".dotnet", ".local/pipx", "sdk", "go/bin"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx", ".gradle/jdks"),
    *(".local/share/mise", ".local/share/fnm", ".local/share/pypoetry", ".local/share/virtualenvs"),
    *(".cache/pypoetry/virtualenvs", ".cache/node/corepack", ".cache/ms-playwright"),
)
_CACHES = (
    *(".local/share/pnpm", ".cargo/registry", ".cargo/git", "go/pkg/mod"),
    *(".m2/repository", ".m2/wrapper", ".gradle/caches", ".gradle/wrapper"),
)
_VARIABLES = (
    *("JAVA_HOME", "GOROOT", "PYENV_ROOT", "RUSTUP_HOME", "NVM_DIR", "CONDA_PREFIX", "VIRTUAL_ENV"),
    *("ASDF_DIR", "ASDF_DATA_DIR", "RBENV_ROOT", "VOLTA_HOME", "FNM_DIR", "SDKMAN_DIR"),
    *("UV_PYTHON_INSTALL_DIR", "UV_TOOL_DIR", "COREPACK_HOME", "PLAYWRIGHT_BROWSERS_PATH"),
    *("DOTNET_ROOT", "ANDROID_HOME", "GRADLE_HOME", "MAVEN_HOME", "GEM_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "PIP_CERT"),
)
# Where `xcode-select` records its choice, and the Xcode that is used without one.
_XCODE = ("/var/select/developer_dir", "/var/db/xcode_select_link", "/Applications/Xcode.app")
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
# A folder with one of these is a conda environment, Go or a JDK, and its programs need all of it.
_WHOLE_INSTALLATION = ("conda-meta", "pkg/tool", "lib/modules")


def readable(
    env: Mapping[str, str], extra: Iterable[Path] = (), needed: Iterable[Path] = ()
) -> list[Path]:
    """`extra` paths are shown as they are. No `needed` one may bring the whole home folder."""
    on_path = {Path(entry) for entry in env.get("PATH", "").split(os.pathsep)}
    wanted = [
        *SYSTEM,
        *needed,
        Path("/etc/resolv.conf").resolve(),
        *_xcode(env),
        *locate_all(_TOOLCHAINS, env).values(),
        *(Path(env[name]) for name in _VARIABLES if name in env),
        *(path for folder in on_path for path in installation(folder)),
        *(path for folder in on_path for path in _linked_from(folder)),
    ]
    return outermost([*_without_home(set(wanted)), *extra])


def _xcode(env: Mapping[str, str]) -> Iterator[Path]:
    """On macOS, `git`, `python3` and `cc` in /usr/bin are shims that load all of the chosen app."""
    for place in filter(os.path.exists, (env.get("DEVELOPER_DIR", ""), *_XCODE)):
        real = Path(place).resolve()
        yield next((folder for folder in real.parents if folder.suffix == ".app"), real)


def caches(env: Mapping[str, str]) -> list[Path]:
    return sorted(_without_home(filter(Path.is_dir, set(locate_all(_CACHES, env).values()))))


def moved(env: Mapping[str, str]) -> dict[str, Path]:
    """The toolchains and caches that a variable has moved, by their usual places."""
    home, places = Path.home(), locate_all((*_TOOLCHAINS, *_CACHES), env)
    return {u: real for u, real in places.items() if real.is_dir() and real != home / u}


def _without_home(paths: Iterable[Path]) -> list[Path]:
    """The existing paths, but for the home folder, its parents and any link to one of those."""
    home = Path.home().resolve()
    exposing = set(map(str, (home, *home.parents)))
    return [p for p in paths if os.access(p, os.F_OK) and os.path.realpath(p) not in exposing]


def _linked_from(folder: Path) -> Iterator[Path]:
    """The programs that a folder links to, as ~/.local/bin does, with their installations."""
    if not folder.is_absolute() or any(map(folder.is_relative_to, SYSTEM)):
        return
    with suppress(OSError), os.scandir(folder) as entries:
        links = [each for each in entries if each.is_symlink() and os.access(each, os.X_OK)]
        programs = {Path(os.path.realpath(link)) for link in links if link.is_file()}
        yield from (program for program in programs if program.parent.name != "bin")
        for parent in {program.parent for program in programs if program.parent.name == "bin"}:
            yield from installation(parent)


def own_python() -> Iterator[Path]:
    """What fleet's own scripts need, to run inside a sandbox."""
    return installation(Path(sys.base_prefix, "bin"))


def needed_by(argv: Sequence[str]) -> list[Path]:
    """The files that a command names, and the installations of those that are programs."""
    programs = [Path(found) for found in map(shutil.which, argv) if found]
    folders = [each.parent for path in programs for each in (path, path.resolve())]
    named = map(Path, filter(os.path.isfile, argv))
    return [*named, *(path for folder in _without_home(folders) for path in installation(folder))]


def installation(programs: Path) -> Iterator[Path]:
    """A folder of programs, and the sibling folders that they need, such as `lib`."""
    yield programs
    if programs.name != "bin":
        return
    yield from (programs.parent / name for name in _BESIDE_BIN)
    if any(os.access(programs.parent / name, os.F_OK) for name in _WHOLE_INSTALLATION):
        yield from _without_home([programs.parent])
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
