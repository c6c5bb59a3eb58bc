"""The project and its tasks, from tasks.toml."""

import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

_JUDGE_SECONDS = 60


@dataclass(frozen=True)
class Task:
    id: str
    title: str
    # Python code. The agent is given `check`, and never sees `judge`.
    check: str
    judge: str

    @property
    def check_command(self) -> str:
        return f'python3 -c "{self.check}"'

    def is_solved_in(self, folder: Path) -> bool:
        return _passes(self.check, folder) and _passes(self.judge, folder)


def _passes(code: str, folder: Path) -> bool:
    argv = [sys.executable, "-B", "-c", code]
    try:
        done = subprocess.run(argv, cwd=folder, capture_output=True, timeout=_JUDGE_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


_SUITE = tomllib.loads(Path(__file__).with_name("tasks.toml").read_text("utf-8"))
FILES: dict[str, str] = _SUITE["files"]
TASKS = {each["id"]: Task(**each) for each in _SUITE["tasks"]}
