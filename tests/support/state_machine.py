"""What the state-machine tests share: a real board and repository, and work with no agent."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test

from fleet.api import Fleet
from fleet.git.card_branch import CardBranch
from tests.support.project import Scratch

picks = st.integers(0, 99)


def explore(machine, *, examples, steps, seeded):
    budget = settings(
        max_examples=examples,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # with real git, shrinking would take many minutes
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(seeded)(machine), settings=budget)


async def move(claim, event):
    async with claim.write() as tx:
        await tx.move(claim.card, event)


class RealFleet(RuleBasedStateMachine):
    def __init__(self, config):
        super().__init__()
        self.loop, self.exits = asyncio.Runner(), AsyncExitStack()
        self.folder = tempfile.TemporaryDirectory()
        self.scratch = Scratch(Path(self.folder.name).resolve() / "project", None).create()
        self.scratch.configure(config)
        self.open()

    def open(self):
        self.fleet = self.do(self.exits.enter_async_context(Fleet.open(self.scratch.root)))

    def teardown(self):
        self.do(self.exits.aclose())
        self.loop.close()
        self.folder.cleanup()

    def do(self, work):
        return self.loop.run(work)

    def open_components(self):
        parts = self.fleet.parts()
        return self.do(self.exits.enter_async_context(parts))

    def commit(self, card_id, change):
        """Make the card's branch hold exactly this change to the tip that it started on."""
        branch = CardBranch(self.fleet.project.repository, card_id)
        return self.commit_on(branch.ref, change, self.do(branch.work()).base)

    def commit_on(self, ref, change, base):
        repository, entries = self.fleet.project.repository, []
        for path, text in change.items():
            blob = self.do(repository.git("hash-object", "-w", "--stdin", stdin=text))
            entries.append(f"100644 {blob}\t{path}")
        tree = self.do(repository.write_tree(entries, over=base))
        head = self.do(repository.commit(tree, [ref], "Work"))
        self.do(repository.set_ref(ref, head))
        return head
