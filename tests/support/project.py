"""A scratch repository, and fleet's command line to use on it."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import typer.main
import typer.testing

from board.store import connection
from fleet.briefing import skills
from fleet.cli.app import app
from fleet.gates import turns
from fleet.project import Project
from fleet.runner import lock
from subagents.inference import replica, retries
from tests.support.forked import Forked
from tests.support.scripted_server import PATIENCE, ScriptedServer, finish, write
from tests.support.waiting import until

FLEET = [sys.executable, "-P", "-m", "fleet"]
INTEGRATION = "fleet/integration"
# By default each commit and fetch starts a second git, to see whether it is time for `gc`.
_GIT_CONFIG = "[maintenance]\nauto = false\n[user]\nname = Test\nemail = test@example.com\n"

# Typer's runner would build every command anew for each call, which is most of a `fleet add`.
typer.testing._get_command = functools.cache(typer.main.get_command)


def isolate(folder, monkeypatch):
    """No test reads or writes the settings of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("FLEET_", "GIT_", "OTEL_")) and not name.startswith("FLEET_TEST_"):
            monkeypatch.delenv(name)
    (folder / "gitconfig").write_text(_GIT_CONFIG)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("FLEET_HOME", str(folder / "fleet hôme"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
    # Flushing is a tenth of a run. `test_power_cuts.py` watches a fresh process that does it.
    monkeypatch.setenv("GIT_TEST_FSYNC", "0")
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(connection, "FLUSHING", ["synchronous = OFF"])
    # A busy machine would make any check seem slow. See the fixture `slow_checks`.
    monkeypatch.setattr(turns, "SLOW_SECONDS", 1000)
    monkeypatch.setattr(retries, "BACKOFF_SECONDS", (0, 0))
    monkeypatch.setattr(replica, "COOLDOWN_SECONDS", 0)
    monkeypatch.setattr(skills, "user_folders", lambda: [folder / "own skills"])


@dataclass
class Scratch:
    root: Path
    server: ScriptedServer

    def create(self, *init_options):
        self.root.mkdir(parents=True)
        self.git("init", "-q", "-b", "trunk/é", *init_options)
        self.commit({"README.md": "hello\n"})
        return self

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="surrogateescape").strip()

    def put(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def commit(self, files, message="A person's commit"):
        self.put(files)
        self.git("add", "--", *files)
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")

    def configure(self, text):
        self.commit({"fleet.toml": text}, "Configure fleet")

    def fleet(self, *args, code=0, stdin=None):
        """In this process, which is much quicker. Returns what it printed, on both streams."""
        with contextlib.chdir(self.root):
            result = typer.testing.CliRunner().invoke(
                app, args, input=stdin, catch_exceptions=False
            )
        assert result.exit_code == code, result.output
        assert code != 2 or result.stderr or args[0] in ("doctor", "mcp")
        return result.output

    def elsewhere(self, *args):
        """As from another terminal."""
        done = subprocess.run(
            [*FLEET, *args], cwd=self.root, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def modules_loaded_by(self, *args):
        command = [sys.executable, "-X", "importtime", *FLEET[1:], *args]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=True)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    @contextlib.contextmanager
    def started(self, *args, fresh=False):
        """In a process of its own. With `fresh`, that is a new interpreter, which is slower."""
        if fresh:
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            process = subprocess.Popen(
                [*FLEET, *args], cwd=self.root, start_new_session=True, **pipes
            )
        else:
            process = Forked(self.root, args)
        with process:
            try:
                yield process
            finally:
                process.kill()

    def kill_runner(self):
        """End a run that a board has started in the background."""
        # A runner that has only just taken the lock has yet to replace the id of the last one.
        if (pid := lock.holder(Project(self.root, self.root / ".git"))) not in (None, os.getpid()):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def at_once(self, count, *args):
        """What each of `count` processes printed."""
        with contextlib.ExitStack() as stack:
            processes = [stack.enter_context(self.started(*args)) for _ in range(count)]
            printed = [process.communicate()[0].strip() for process in processes]
        assert [process.returncode for process in processes] == [0] * count, printed
        return printed

    def add(self, card_id, *options, steps=None):
        """A card whose title is its id. Unless told otherwise, it writes ID.txt and finishes."""
        self.server.scripts[card_id] = steps or [write(f"{card_id}.txt"), finish()]
        self.fleet("add", card_id, "--id", card_id, *options)

    def card(self, card_id):
        return json.loads(self.fleet("show", card_id, "--json"))

    def statuses(self):
        return {card["id"]: card["status"] for card in json.loads(self.fleet("list", "--json"))}

    def events(self, card_id, kind=None):
        events = map(json.loads, self.fleet("log", card_id, "--json").splitlines())
        return [event for event in events if kind in (None, event["type"])]

    def files(self, revision=INTEGRATION):
        return set(self.git("ls-tree", "-r", "-z", "--name-only", revision).split("\0")[:-1])

    def text(self, path, revision=INTEGRATION):
        return self.git("show", f"{revision}:{path}")

    def landed(self, revision=INTEGRATION):
        """The ids in the branch's trailers, oldest first."""
        trailers = "--format=%(trailers:key=Fleet-Card,valueonly)"
        return self.git("log", "--reverse", trailers, revision).split()


def read_until(process, text):
    seen = []
    for line in process.stdout:
        if text in line:
            return line
        seen.append(line)
    raise AssertionError(f"It ended without printing {text!r}:\n{''.join(seen)}")


def processes_with(marker):
    found = psutil.process_iter(["cmdline", "status"])
    return [
        p
        for p in found
        if marker in " ".join(p.info["cmdline"] or ()) and p.info["status"] != "zombie"
    ]


def assert_none_left(marker):
    _, alive = psutil.wait_procs(processes_with(marker), timeout=PATIENCE / 6)
    assert not alive or not processes_with(marker)


def wait_for_process(command):
    def running():
        return [p for p in processes_with(command) if " ".join(p.info["cmdline"]) == command]

    return until(running)[0]
