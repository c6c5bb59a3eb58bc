"""The built-in agent at work on a card, with no runner, no git and no sandbox.

Its config, prompt, hub and journal are real. Its workspace is in memory.
"""

import asyncio
from contextlib import AsyncExitStack
from itertools import count

from board.cards import Spec
from board.events import FeedbackKind
from board.store import Claim, Store
from fleet.agents.factory import AgentFactory
from fleet.agents.hubs import Hubs
from fleet.agents.models import Models
from fleet.agents.prefixes import Prefixes
from fleet.agents.proposals import Proposals
from fleet.agents.toolbox import Toolbox
from fleet.config import variables
from fleet.config.loading import load
from fleet.project import Project
from mcp_servers.redaction import Redactor
from subagents import prompt
from subagents.agent import Assignment
from subagents.attachments import attachments
from subagents.conversation import Conversation
from subagents.journal import Journal
from subagents.model import NullOutput
from tests.support.memory_workspace import MemoryWorkspace

_MAX_TURNS = 100


class LoneAgent:
    """Each `run` opens the board anew, so a second one continues as after a restart."""

    def __init__(self, folder):
        self.project = Project(folder, folder / ".git")
        self.project.board_folder.mkdir(parents=True)
        self.workspace = MemoryWorkspace({"README.md": "hello\n"})
        # The text of each folder's AGENTS.md.
        self.folder_rules = {}
        self._notices = _KeptNotices()

    @property
    def notices(self):
        """What the user was told in the last run."""
        return "\n".join(self._notices.texts)

    def put(self, files):
        """Write to the user's checkout, where the config and the skills are."""
        for name, text in files.items():
            (self.project.checkout / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project.checkout / name).write_text(text)

    def configure(self, text):
        self.put({"fleet.toml": text})

    def run(self, model=None, card="a", **spec):
        """The agent's outcome. Without a model, it asks the config's servers over HTTP."""
        return self.run_in_turn([card], model, **spec)[0]

    def run_in_turn(self, cards, model=None, **spec):
        """Several cards in one run, one after another. The title of each is its id."""
        return self._with_store(lambda store: self._run(store, cards, model, spec))

    def answer(self, text):
        async def add(store):
            async with store.write() as tx:
                await tx.add_feedback(await tx.card("a"), FeedbackKind.RESULT, text, person=True)

        self._with_store(add)

    def card(self, card_id="a"):
        return self._with_store(lambda store: store.card(card_id))

    def events(self, kind):
        async def history(store):
            return await store.history_of(await store.card("a"), kind)

        return self._with_store(history)

    def _with_store(self, work):
        async def opened():
            async with Store.open(self.project.board_folder) as store:
                return await work(store)

        return asyncio.run(opened())

    async def _run(self, store, cards, model, spec):
        config = load(self.project.checkout)
        redactor = Redactor(variables.secrets(config))
        notices = self._notices = _KeptNotices()
        async with AsyncExitStack() as exits:
            models = Models(config, store, notices, exits, model)
            toolbox = await exits.enter_async_context(Toolbox(config, self.project, redactor))
            await toolbox.discover(self.workspace)
            toolbox.require_all()
            await notices.post(*toolbox.check_names(), *toolbox.notices)
            agents = AgentFactory(config, models, None, Prefixes(config, store, toolbox, "", {}))
            hubs = Hubs(toolbox, models, self.folder_rules)
            return [await self._work(agents, hubs, await _claim(store, c, spec)) for c in cards]

    async def _work(self, agents, hubs, claim):
        card, journal, turns = claim.card, Journal(claim.store, claim), count(1)

        async def between_turns():
            assert next(turns) <= _MAX_TURNS, "the agent goes on for ever"

        setup = await agents.create(card.spec.agent, card.spec.model)
        async with hubs.open(setup, self.workspace, journal, Proposals(claim.store, claim)) as hub:
            conversation = await Conversation.open(journal, setup.prefix, hub.fit)
            if not conversation.messages:
                opening = prompt.opening(setup.instructions, card, "", ())
                await conversation.begin(opening, *attachments(card.spec, hub))
            assignment = Assignment(
                conversation=conversation,
                hub=hub,
                live_output=NullOutput(),
                checkpoint=self.workspace.checkpoint,
                between_turns=between_turns,
                folder_rules=self.folder_rules,
            )
            try:
                return await setup.agent.run(assignment)
            finally:
                agents.release(journal)


class _KeptNotices:
    def __init__(self):
        self.texts = []

    async def post(self, *texts):
        self.texts += texts


async def _claim(store, card_id, spec):
    if card := await store.find(card_id):
        return Claim(store, card)
    async with store.write() as tx:
        card = await tx.add(Spec(card_id, **spec), card_id)
    return await Claim.take(store, card)
