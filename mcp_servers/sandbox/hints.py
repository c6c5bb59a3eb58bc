"""Reads a failed command's output for what fleet kept from it, and names the key that gives it."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from mcp_servers.sandbox.process_tree import ports_of_this_machine
from mcp_servers.sandbox.spec import SandboxSpec

_READ_CHARS = 20_000  # from the end of the output
_MAX_HINTS = 3
_MAX_PATHS = 200
_NOT_FOUND = re.compile(
    r"no such file|not found|not exist|ENOENT|permission denied|EACCES|not permitted"
    r"|(cannot|can't|could not|couldn't|unable to|failed to) (find|open|read|load|access|locate)",
    re.IGNORECASE,
)
_PATH = re.compile(r"[\w~./@+-]*[./][\w./@+-]*\w")
_PYTHON_MODULE = re.compile(r"No module named '([\w.]{1,200})'")
_NO_NETWORK = re.compile(
    r"EAI_AGAIN|\bENOTFOUND|ENETUNREACH|connect EACCES|network is unreachable|name resolution"
    r"|could not resolve host|resolve host ?name|failed to lookup address|UnknownHostException"
    r"|dial tcp|Failed to establish a new connection|tcp connect error",
    re.IGNORECASE,
)
_REFUSED = re.compile(r"refused|(couldn't|failed to) connect|permission denied|EACCES", re.I)
_NO_LOGIN = re.compile(r"\bE?40[13]\b|unauthori[sz]ed|ENEEDAUTH|^User for ", re.I | re.MULTILINE)


def explain(output: str, spec: SandboxSpec, *, confined: bool) -> list[str]:
    end = output[-_READ_CHARS:]
    hints = [*_paths(end, spec, confined), *_variables(end, spec), *_network(end, spec)]
    return list(dict.fromkeys(hints))[:_MAX_HINTS]


def _missed(output: str) -> Iterator[str]:
    for module in _PYTHON_MODULE.findall(output):
        yield from (f"{root}{module.replace('.', '/')}.py" for root in ("", "src/"))
    for line in filter(_NOT_FOUND.search, output.splitlines()):
        yield from _PATH.findall(line[:1000])


def _paths(output: str, spec: SandboxSpec, confined: bool) -> Iterator[str]:
    for name in islice(_missed(output), _MAX_PATHS):
        path = _on_this_machine(name, spec)
        if not os.access(path, os.F_OK) or any(map(path.is_relative_to, spec.hidden)):
            continue
        if path.is_relative_to(spec.checkout):
            if _is_only_in_checkout(inside := path.relative_to(spec.checkout), spec):
                yield (
                    f"{inside} is in the user's checkout but not in git, so it is not here. "
                    "A person can commit it, or list it in workspace.copy or workspace.share."
                )
        elif confined and not _is_shown(path, spec):
            yield f"The sandbox hides {path}. A person can list it in permissions.readable."
    if spec.frozen and "read-only file system" in output.lower():
        yield f"Submodules cannot be changed: {', '.join(spec.frozen[:5])}."


def _on_this_machine(name: str, spec: SandboxSpec) -> Path:
    """Where the user's own shell would have looked."""
    path = Path.home() / name[2:] if name.startswith("~/") else spec.checkout / name
    path = Path(os.path.normpath(path))
    for own, users in ((spec.worktree, spec.checkout), (spec.home, Path.home())):
        if path.is_relative_to(own):
            return users / path.relative_to(own)
    return path


def _is_only_in_checkout(path: Path, spec: SandboxSpec) -> bool:
    is_here = os.path.lexists(spec.worktree / path) or any(map(path.is_relative_to, spec.shared))
    return not is_here and str(path) not in spec.in_git


def _is_shown(path: Path, spec: SandboxSpec) -> bool:
    shown = [*spec.readable, *spec.caches, Path("/dev"), Path("/proc")]
    return any(map(path.is_relative_to, shown)) or path in (Path.home(), *spec.checkout.parents)


def _variables(output: str, spec: SandboxSpec) -> Iterator[str]:
    key = "permissions.logins" if spec.installing else "permissions.env"
    for name in sorted(set(re.findall(r"\w+", output)).intersection(spec.withheld)):
        if name not in spec.env:
            yield f"{name} is withheld, since it looks secret. A person can list it in {key}."
    if spec.installing and _NO_LOGIN.search(output):
        yield (
            "If a registry wants a login: setup gets only the variables and files that "
            'permissions.logins names, such as "~/.npmrc".'
        )


def _network(output: str, spec: SandboxSpec) -> Iterator[str]:
    if spec.network:
        return
    lines = (line for line in output.splitlines() if _REFUSED.search(line))
    named = {int(port) for line in lines for port in re.findall(r"\b\d{2,5}\b", line)}
    proxies = [f"http://127.0.0.1:{port}" for port in spec.ports]
    if named and (closed := named & ports_of_this_machine() - set(spec.ports)):
        yield f"Port {min(closed)} is closed here. A person can list it in permissions.ports."
    elif _NO_NETWORK.search(output) and spec.env.get("https_proxy") in proxies:
        yield "The network is reached only through the proxy in $https_proxy."
    elif _NO_NETWORK.search(output):
        yield (
            "Commands have no network. To add a dependency, edit the project's manifest: fleet "
            "then runs its `setup`, if it has one. A person can list hosts in permissions.network."
        )
