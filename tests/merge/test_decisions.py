"""What goes with each decision on a card. No card here leaves a stack, so none needs git."""

from dataclasses import replace

import pytest

from board.cards import Card, Progress, Reviewed, Spec, State, Work
from board.events import Feedback
from board.store import Store
from fleet.gates.rework import Rework
from fleet.merge import decisions
from fleet.merge.decisions import Fault, Person

OLD, NEW = Work("base", "old"), Work("base", "new")
REWORK = Rework("why", "Mend it.")


@pytest.fixture
async def tx(tmp_path):
    async with Store.open(tmp_path / "fleet") as store, store.write() as transaction:
        yield transaction


async def card_in(tx, state, **fields):
    (card,) = await tx.add_all([Card("a", Spec("a"), state, **fields)])
    return card


@pytest.mark.parametrize(
    ("before", "rework", "by", "after", "attempts", "heard_as"),
    [
        (State.REVIEW, REWORK, Person(NEW), State.QUEUED, 1, "result"),
        (State.MERGING, REWORK, Person(None), State.QUEUED, 1, "result"),
        (State.RUNNING, REWORK, Person(None), State.RUNNING, 1, "remark"),
        (State.MERGING, REWORK, Fault(limit=2), State.QUEUED, 2, "result"),
        (State.MERGING, REWORK, Fault(limit=1), State.FAILED, 1, "result"),
        (State.MERGING, REWORK, Fault(limit=2, earlier=1), State.FAILED, 1, "result"),
        (State.MERGING, replace(REWORK, is_free=True), Fault(limit=0), State.QUEUED, 1, "result"),
    ],
)
async def test_only_a_fault_costs_an_attempt(tx, before, rework, by, after, attempts, heard_as):
    card = await card_in(tx, before, progress=Progress(attempts=1))
    await decisions.send_back(tx, None, card, rework, by)
    card, (told,) = await tx.card("a"), await tx.history_of(card, Feedback)
    assert (card.state, card.progress.attempts) == (after, attempts)
    assert (told.text, told.kind, told.person) == ("Mend it.", heard_as, isinstance(by, Person))


@pytest.mark.parametrize(
    ("before", "by", "after"),
    [
        (Reviewed(), Person(NEW), Reviewed(NEW, NEW)),
        (Reviewed(OLD, OLD, approved=OLD), Person(NEW), Reviewed(OLD, NEW)),
        (Reviewed(OLD, OLD, approved=OLD), Person(NEW, rejects=False), Reviewed(OLD, NEW, OLD)),
        (Reviewed(OLD, OLD, approved=OLD), Person(None), Reviewed(OLD, OLD)),
        (Reviewed(OLD, OLD, approved=OLD), Fault(limit=1), Reviewed(OLD, OLD, OLD)),
    ],
)
async def test_sending_back_records_what_a_person_has_reviewed(tx, before, by, after):
    card = await card_in(tx, State.MERGING, reviewed=before)
    assert (await decisions.send_back(tx, None, card, REWORK, by)).reviewed == after


@pytest.mark.parametrize(
    ("before", "after", "may_be_delivered", "approved"),
    [
        (State.DRAFT, State.QUEUED, False, None),
        (State.REVIEW, State.MERGING, False, NEW),
        (State.DONE, State.DONE, True, NEW),
    ],
)
async def test_an_approval_is_of_the_work_that_was_seen(
    tx, before, after, may_be_delivered, approved
):
    card = await decisions.approve(tx, await card_in(tx, before), NEW)
    assert (card.state, card.landing.approved) == (after, may_be_delivered)
    assert card.reviewed.approved == approved
