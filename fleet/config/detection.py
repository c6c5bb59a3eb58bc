"""Guesses a project's checks and set-up from the files at its root."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from fleet.config import linters
from fleet.config.project_files import package_json, text_of

_PYTHON_FILES = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "pytest.ini",
    "tox.ini",
)
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt")
# The install command for each lock file. No command requires a frozen lock: a card that adds a
# dependency has no network, and relies on `setup` to bring the lock up to date.
_PYTHON_INSTALLERS = {
    "uv.lock": "uv sync --all-extras",
    "poetry.lock": "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install",
    "pdm.lock": "pdm install",
    "Pipfile.lock": "PIPENV_VENV_IN_PROJECT=1 pipenv install --dev",
}
_NODE_MANAGERS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --no-frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install"),
    "bun.lock": ("bun run", "bun install"),
    "bun.lockb": ("bun run", "bun install"),
    "package-lock.json": ("npm", "npm install --no-audit --no-fund"),
}


@dataclass
class Detected:
    verify: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)


def detect(root: Path) -> Detected:
    found = [each(root) for each in (_python, _node, _rust, _go)]
    # A Makefile's target wins, because the project's authors wrote it.
    tests = _make(root, "test", "check") or [command for each in found for command in each.verify]
    lint = _make(root, "lint") or linters.linters(root, _node_runner(root))
    types = _make(root, *linters.TYPE_SCRIPTS) or linters.type_checkers(root, _node_runner(root))
    # The quick checks come first, so that their failures reach the agent sooner.
    return Detected([*lint, *types, *tests], [command for each in found for command in each.setup])


def _python(root: Path) -> Detected:
    globs = (
        "test_*.py",
        "*_test.py",
        "test*/**/test_*.py",
        "test*/**/*_test.py",
        "*/test*/test_*.py",
    )
    has_tests = any(next(root.glob(glob), None) for glob in globs)
    mentions_pytest = any("pytest" in text_of(root / name) for name in _PYTHON_FILES)
    verify = ["pytest -q"] if has_tests or mentions_pytest else []
    setup = [command for lock, command in _PYTHON_INSTALLERS.items() if (root / lock).exists()]
    if verify and not setup and (folder := _package_folder(root)):
        verify = [f"PYTHONPATH={folder} pytest -q"]
    if not setup and (root / "requirements.txt").exists():
        lists = " ".join(f"-r {name}" for name in _REQUIREMENTS if (root / name).exists())
        packages = f"{lists} pytest" if verify else lists
        setup = [f"python3 -m venv .venv && .venv/bin/pip install -q {packages}"]
    return Detected(verify, setup[:1])


def _package_folder(root: Path) -> str | None:
    """Where the project's package is. Nothing installs it, so tests might import its release."""
    if any(root.glob("src/*/*.py")) or any(root.glob("src/*.py")):
        return "src"
    is_package = (root / "setup.py").exists() or re.search(
        r"^\[(project|metadata|tool\.poetry)\]",
        text_of(root / "pyproject.toml") + "\n" + text_of(root / "setup.cfg"),
        re.MULTILINE,
    )
    return "." if is_package else None


def _node(root: Path) -> Detected:
    test = package_json(root, "scripts").get("test")
    has_tests = test and "no test specified" not in str(test)
    setup = [install for lock, (_, install) in _NODE_MANAGERS.items() if (root / lock).exists()]
    return Detected([f"{_node_runner(root)} test"] if has_tests else [], setup[:1])


def _node_runner(root: Path) -> str:
    locked = (runner for lock, (runner, _) in _NODE_MANAGERS.items() if (root / lock).exists())
    return next(locked, "npm")


def _rust(root: Path) -> Detected:
    if not (root / "Cargo.toml").exists():
        return Detected()
    return Detected(["cargo test"], ["cargo fetch"] if (root / "Cargo.lock").exists() else [])


def _go(root: Path) -> Detected:
    if not (root / "go.mod").exists():
        return Detected()
    return Detected(["go test ./..."], ["go mod download"] if (root / "go.sum").exists() else [])


def _make(root: Path, *wanted: str) -> list[str]:
    """The first of these targets that the Makefile has."""
    text = "\n".join(text_of(root / name) for name in ("GNUmakefile", "makefile", "Makefile"))
    targets = [name for name in wanted if re.search(rf"^{name}\s*:(?!=)", text, re.MULTILINE)]
    return [f"make {target}" for target in targets[:1]]
