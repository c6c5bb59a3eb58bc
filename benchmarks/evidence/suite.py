"""Runs a project's own tests, with none of fleet's code."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.scratch import Scratch

# Make prefers this name, so a project's own Makefile is not in the way.
MAKEFILE = "GNUmakefile"
CHECK = "make -s test"
# The `echo` counts the runs, whoever starts them.
_RECIPE = ".PHONY: test\ntest:\n\t@echo >> $(SUITE_RUNS)\n\t{}\n"
_TEST = re.compile(r"^tests?/|(^|/)testdata/|_test\.go$|^test_\w+\.py$")
_PLACE = re.compile(r"""([\w./-]+\.(?:py|go|js))(?:", line |:)(\d+)""")
_PATIENCE_SECONDS = 30

# The new text of each file, or None to delete it.
Edits = Mapping[str, str | None]


@dataclass(frozen=True)
class Runner:
    name: str
    suffix: str
    command: str

    @property
    def makefile(self) -> str:
        return _RECIPE.format(self.command)


_PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q -o addopts= --tb=short"
# By a word in the project's tests.
_RUNNERS = {
    "testing.T": Runner("go test", ".go", "go test -vet=off ."),
    "require('tape')": Runner("tape", ".js", "tape 'test/*.js'"),
    "import pytest": Runner("pytest", ".py", f"PYTHONPATH=src {_PYTEST}"),
    "import unittest": Runner("unittest", ".py", "PYTHONPATH=src python -m unittest"),
}


def runner_of(source: Scratch) -> Runner:
    for word, runner in _RUNNERS.items():
        search = ["git", "grep", "-qF", word, "HEAD", "--", f"*{runner.suffix}"]
        if subprocess.run(search, cwd=source.root).returncode == 0:
            return runner
    raise SystemExit(f"{source.root} uses none of: {[each.name for each in _RUNNERS.values()]}")


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


@dataclass(frozen=True)
class Failure:
    output: str
    # The lines of test files that the output names.
    places: frozenset[tuple[str, int]]


@dataclass(frozen=True)
class Suite:
    checkout: Scratch
    runner: Runner

    def read(self, path: str) -> str:
        return (self.checkout.root / path).read_bytes().decode(errors="surrogateescape")

    def files(self) -> list[str]:
        return self.checkout.git("ls-files", "-z").split("\0")[:-1]

    def reset(self, commit: str) -> None:
        self.checkout.git("read-tree", "--reset", "-u", commit)
        self.checkout.git("clean", "-fdxq")
        self.edit({MAKEFILE: self.runner.makefile})

    def edit(self, edits: Edits) -> None:
        for path, text in edits.items():
            if text is None:
                (self.checkout.root / path).unlink()
            else:
                (self.checkout.root / path).write_bytes(text.encode(errors="surrogateescape"))

    def take_tests_of(self, commit: str) -> None:
        self.edit(dict.fromkeys(filter(is_test, self.files())))
        listed = self.checkout.git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")
        self.checkout.git("restore", f"--source={commit}", "--", *filter(is_test, listed))

    def snapshot(self, parent: str | None = None) -> str:
        """A commit of the files as they are."""
        git = self.checkout.git
        git("add", "-A", "--", ".", ":!*.pytest_cache*")
        parents = ["-p", parent] if parent else []
        return git("commit-tree", git("write-tree").strip(), *parents, "-m", "Replayed").strip()

    def failure(self) -> Failure | None:
        # Python would reuse the bytecode of a file that changes twice in a second.
        env = os.environ | {"SUITE_RUNS": os.devnull, "PYTHONDONTWRITEBYTECODE": "1"}
        with subprocess.Popen(
            CHECK.split(),
            cwd=self.checkout.root,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process:
            try:
                output = process.communicate(timeout=_PATIENCE_SECONDS)[0].decode(errors="replace")
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return Failure("", frozenset())
        return Failure(output, self._places(output)) if process.returncode else None

    def _places(self, output: str) -> frozenset[tuple[str, int]]:
        root: Path = self.checkout.root
        named = _PLACE.findall(output.replace(f"{root}/", ""))
        return frozenset((p, int(line)) for p, line in named if is_test(p) and (root / p).exists())
