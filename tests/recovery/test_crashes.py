"""`kill -9` a real runner, again and again, and see that nothing is lost, doubled or orphaned.

With FLEET_TEST_KILLS=N it is killed after every durable step, and at N random instants.
docs/reliability.md has the method.
"""

import itertools
import os
import random
import signal
from pathlib import Path

import pytest

from tests.support import doomed_runner
from tests.support.forked import forks
from tests.support.project import INTEGRATION, Scratch, assert_none_left
from tests.support.scripted_server import bash, finish

KILLS = int(os.environ.get("FLEET_TEST_KILLS", "0"))
STRIDE = 1 if KILLS else 37
CARDS = ("one", "two", "child")

pytestmark = [pytest.mark.slow, pytest.mark.timeout(7200 if KILLS else 300)]


def agent(card, marker):
    """A scripted model that copes with interruptions. Each command that it sends is unique."""

    def reply(request):
        results = [
            message["content"] for message in request["messages"] if message["role"] == "tool"
        ]
        stamp = f"echo {card}-{len(results)} | tee -a {card}.log"
        worked = sum(result.startswith(f"{card}-") for result in results)
        if not worked:
            return bash(
                f"grep -q {card} README.md || echo {card} >> README.md; "
                f"(setsid sleep {marker} &); {stamp}"
            )
        settled = results[-1].startswith(f"{card}-") and "<<<<<<<" not in results[-1]
        if settled:
            return finish()
        return bash(rf"sed -i '/^[<=>]\{{7\}}/d' README.md; touch {card}.mended; {stamp}")

    return reply


class Trial:
    """Two cards that conflict, one of which also fails its check, and a child of both.

    With `slow_checks`, the child starts early and trees are checked ahead.
    """

    def __init__(self, folder, server, marker, sandbox, slow_checks):
        self.project, self.marker = Scratch(folder, server).create(), marker
        self.slow_checks = slow_checks
        self.project.configure(f"""
            verify = "! grep '^<' README.md"
            permissions.sandbox = "{sandbox}"
            checks.parallel = 4
        """)
        options = {
            "one": ["--verify", "test -f one.mended"],
            "child": ["--after", "one", "--after", "two"],
        }
        for card in CARDS:
            self.project.add(card, *options.get(card, []), steps=[agent(card, marker)])
        self.project.put({"unsaved": "mine"})
        self.head = self.project.git("rev-parse", "HEAD")
        server.requests.clear()

    def run(self, last_step=None, seconds=None):
        """Returns whether it was killed."""
        log = self.project.root.with_suffix(".log")
        args = (self.project.root, dict(os.environ), log, ["run"], last_step)
        options = {"slow_checks": self.slow_checks}
        runner = forks.Process(target=doomed_runner.main, args=args, kwargs=options)
        runner.start()
        runner.join(seconds)
        runner.kill()
        runner.join()
        assert runner.exitcode in (0, -signal.SIGKILL), log.read_text()
        assert_none_left(self.marker)
        assert self.project.git("rev-parse", "HEAD") == self.head
        assert self.project.git("status", "--porcelain") == "?? unsaved"
        return runner.exitcode != 0

    def check_the_end(self):
        project = self.project
        assert project.statuses() == dict.fromkeys(CARDS, "done")
        assert sorted(project.landed()) == sorted(CARDS) and project.landed()[-1] == "child"
        assert sorted(project.text("README.md").split()) == sorted(["hello", *CARDS])
        for card in CARDS:
            assert project.card(card)["commit"] in project.git("rev-list", INTEGRATION)
            assert len(project.events(card, "conversation_started")) == 1
            ran = project.text(f"{card}.log").split()
            told = {r.split()[0] for r in project.server.results(card) if r.startswith(f"{card}-")}
            assert len(ran) == len(set(ran)), "a command ran twice"
            assert told <= set(ran), "work that the agent was told of is lost"
        assert len(project.git("worktree", "list").splitlines()) == 1
        assert project.git("branch", "--list", "fleet/cards/*") == ""
        assert not list(Path(os.environ["FLEET_HOME"]).glob("*/pools/*"))
        project.git("fsck", "--no-dangling")


@pytest.mark.parametrize("half", [0, 1])
def test_killed_after_each_durable_step(tmp_path, server, marker, half):
    kills = 0
    for step in itertools.count(1 + half * STRIDE, 2 * STRIDE):
        trial = Trial(tmp_path / f"step-{step}", server, marker, "auto", slow_checks=half)
        if not trial.run(last_step=step):
            break
        kills += 1
        trial.run()
        trial.check_the_end()
    print(f"\n{kills} kills after durable steps")
    assert kills >= 2


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_killed_at_random_instants(tmp_path, server, marker, sandbox):
    chance, kills, boards = random.Random(sandbox), 0, 0
    while kills < max(KILLS // 2, 5):
        boards += 1
        trial = Trial(tmp_path / f"board-{boards}", server, marker, sandbox, boards % 2)
        # The allowance grows, so that every board ends however slow the machine is.
        for allowance in itertools.count(1, 0.1):
            if not trial.run(seconds=chance.uniform(0.1, allowance)):
                break
            kills += 1
        trial.check_the_end()
    print(f"\n{kills} kills at random instants on {boards} boards, sandbox {sandbox}")
