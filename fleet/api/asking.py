"""`fleet ask`: a card's agent answers a question. It takes no lock, and stores no turn."""

import time

from board.cards import Card
from board.concurrency import uninterruptible
from board.errors import Refused
from board.store import Claim
from board.store.facts import Answer, Fact
from fleet.agents.spending import record_question
from fleet.api.open_board import OpenBoard
from fleet.runner.agent_parts import AgentParts
from mcp_servers.text import encodable
from subagents import questions
from subagents.conversation import Conversation
from subagents.journal import Journal
from subagents.messages import Prefix
from subagents.model import RequestRejected

_ANSWERS_KEPT = 20


async def ask(fleet: OpenBoard, card: Card, question: str) -> str:
    config, see_log = fleet.config(), f"`fleet log {card.id}` shows what it did."
    conversation = await _conversation_of(fleet, card)
    if not conversation.messages:
        raise Refused(
            f"Card {card.id!r} has no conversation to answer from.",
            "Its agent has not begun, or the conversation was too long, or `fleet gc` deleted it.",
        )
    if conversation.prefix.is_external:
        raise Refused(
            f"Card {card.id!r} ran on an external agent, which keeps its conversation to itself.",
            see_log,
        )
    async with fleet.parts(config) as parts:
        tier = config.tier_for(card.spec.agent, card.spec.model)
        models = AgentParts.of(parts).models
        model = await models.get(tier, for_tools=False)
        try:
            answer = await questions.answer(model, conversation, parts.outputs, question)
        except RequestRejected as rejection:
            reason = parts.redactor.redact(str(rejection))
            raise Refused(f"The model refused the question: {reason}", see_log) from None
        finally:
            await uninterruptible(record_question(fleet.store, models.spending))
        if answer is None:
            raise Refused(
                f"The agent of card {card.id!r} gave no answer in {questions.TRIES} replies.",
                f"It cannot use tools for a question, so ask about what it has seen. {see_log}",
            )
        question, answer = (parts.redactor.redact(encodable(each)) for each in (question, answer))
    await _keep(fleet, card, Answer(question=question, text=answer, time=time.time()))
    return answer


async def _keep(fleet: OpenBoard, card: Card, answer: Answer) -> None:
    """For the card's page. It is no event, since the log is what the agent has heard."""
    async with fleet.store.write() as tx:
        earlier = await tx.get_fact(Fact.ANSWERS, str(card.serial)) or []
        await tx.set_fact(Fact.ANSWERS, str(card.serial), [answer, *earlier][:_ANSWERS_KEPT])


async def _conversation_of(fleet: OpenBoard, card: Card) -> Conversation:
    """While forks race, the first one answers."""
    fork = 1 if card.is_racing else card.progress.winner
    journal = Journal(fleet.store, Claim(fleet.store, card), fork=fork)
    return await Conversation.load(journal, Prefix((), ""), fit=str)
