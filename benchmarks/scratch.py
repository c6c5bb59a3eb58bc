"""A throwaway repository, and fleet's real command line to use on it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FLEET = [sys.executable, "-P", "-m", "fleet"]


@dataclass(frozen=True)
class Cost:
    """What one command used, with all the processes that it started."""

    seconds: float
    cpu_seconds: float
    # Of the largest process.
    peak_megabytes: float
    git_processes: int


@dataclass(frozen=True)
class Scratch:
    root: Path

    @property
    def env(self) -> dict[str, str]:
        """None of the user's own settings reach it."""
        own = {"FLEET_HOME": self.root.with_name("home"), "XDG_CONFIG_HOME": self.root.parent}
        kept = {k: v for k, v in os.environ.items() if k not in ("FLEET_BASE_URL", "FLEET_MODEL")}
        kept.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start would compile fleet anew
        return kept | {name: str(path) for name, path in own.items()}

    def git(self, *args: str) -> str:
        return subprocess.check_output(["git", *args], cwd=self.root, text=True)

    def fleet(self, *args: str) -> str:
        done = subprocess.run(
            [*FLEET, *args], cwd=self.root, env=self.env, stdout=subprocess.PIPE, text=True
        )
        if done.returncode not in (0, 1, 3):
            sys.exit(done.returncode)
        return done.stdout

    def events(self, *args: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.fleet(*args, "--json").splitlines()]

    def cards(self) -> list[dict[str, Any]]:
        cards: list[dict[str, Any]] = json.loads(self.fleet("list", "--json"))
        return cards

    def add_cards(self, cards: Sequence[Mapping[str, Any]]) -> None:
        plan = self.root.with_name("plan.json")
        plan.write_text(json.dumps({"cards": cards}), "utf-8")
        self.fleet("add", "--from", str(plan))

    def cost(self, *argv: str, exit_code: int = 0) -> Cost:
        with tempfile.NamedTemporaryFile() as trace:
            env, began = self.env | {"GIT_TRACE": trace.name}, time.perf_counter()
            process = subprocess.Popen(argv, cwd=self.root, env=env, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
            gits = sum(b"trace: built-in: git " in line for line in trace)
        if process.returncode != exit_code:
            raise subprocess.CalledProcessError(process.returncode, argv)
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, gits)


@contextmanager
def repository(files: Mapping[str, str]) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="fleet-bench-") as folder:
        scratch = Scratch(Path(folder).resolve() / "project")
        for name, text in files.items():
            (scratch.root / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch.root / name).write_text(text, "utf-8")
        scratch.git("init", "-q", "-b", "main")
        for name, value in (("user.name", "bench"), ("user.email", "bench@localhost")):
            scratch.git("config", name, value)
        scratch.git("config", "commit.gpgSign", "false")
        scratch.git("add", "-A")
        scratch.git("commit", "-q", "-m", "Start")
        yield scratch
