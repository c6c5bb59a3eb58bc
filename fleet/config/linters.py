"""Finds the linters and type checkers that a project has configured, and that will be there."""

import re
import shutil
from pathlib import Path

from fleet.config.project_files import package_json, text_of

TYPE_SCRIPTS = ("typecheck", "type-check", "check-types", "types")
_SHARED_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_INSTALLED_FROM = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "requirements*.txt")
# Each command, and the files that hold only its settings.
_LINTERS = {
    "ruff check": ("ruff.toml", ".ruff.toml"),
    "flake8 --extend-exclude .venv": (".flake8",),
    "golangci-lint run": (".golangci.yml", ".golangci.yaml", ".golangci.toml"),
}
_TYPE_CHECKERS = {
    "mypy": ("mypy.ini", ".mypy.ini"),
    "basedpyright": ("pyrightconfig.json",),
    "pyright": ("pyrightconfig.json",),
    "ty check": ("ty.toml",),
}


def linters(root: Path, node_runner: str) -> list[str]:
    clippy = "lints.clippy" in text_of(root / "Cargo.toml") or any(root.glob("*clippy.toml"))
    found = [*_configured(root, _LINTERS), *_script(root, node_runner, "lint")]
    return [*found, "cargo clippy"] if clippy else found


def type_checkers(root: Path, node_runner: str) -> list[str]:
    found = _configured(root, _TYPE_CHECKERS)[:1]
    if found == ["mypy"]:
        settings = "\n".join(
            text_of(root / n) for n in (*_SHARED_SETTINGS, *_TYPE_CHECKERS["mypy"])
        )
        names_its_files = r"^\[(tool\.)?mypy\]\n((?!\[).*\n)*(files|packages|modules) *="
        found = found if re.search(names_its_files, settings, re.MULTILINE) else ["mypy ."]
    return [*found, *(_script(root, node_runner, *TYPE_SCRIPTS) or _tsc(root, node_runner))]


def _configured(root: Path, tools: dict[str, tuple[str, ...]]) -> list[str]:
    shared = "\n".join(text_of(root / name) for name in _SHARED_SETTINGS)
    return [
        command
        for command, files in tools.items()
        if any((root / name).exists() for name in files)
        or re.search(rf"^\[(tool\.)?{command.split()[0]}[].]", shared, re.MULTILINE)
        if _is_available(root, command.split()[0])
    ]


def _is_available(root: Path, program: str) -> bool:
    """A tool that only pre-commit installs has settings too, and would fail as a check."""
    lists = "\n".join(text_of(file) for glob in _INSTALLED_FROM for file in root.glob(glob))
    is_listed = re.search(rf'^(name = "| *")?{program}(?![\w-])', lists, re.MULTILINE)
    return bool(is_listed or (root / ".venv/bin" / program).exists() or shutil.which(program))


def _script(root: Path, runner: str, *names: str) -> list[str]:
    scripts, run = package_json(root, "scripts"), f"{runner.removesuffix(' run')} run"
    return [f"{run} {name}" for name in names if name in scripts][:1]


def _tsc(root: Path, runner: str) -> list[str]:
    packages = package_json(root, "dependencies") | package_json(root, "devDependencies")
    if "typescript" not in packages or not (settings := text_of(root / "tsconfig.json")):
        return []
    program = "vue-tsc" if "vue-tsc" in packages else "tsc"
    if runner == "yarn":  # under Plug'n'Play there is no node_modules/.bin
        program = f"yarn run {program}"
    return [f"{program} --build" if '"references"' in settings else f"{program} --noEmit"]
