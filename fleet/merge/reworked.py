"""The descendants of a card that a person has sent back.

An agent that has yet to finish is told the reason. A finished card comes back with no agent, so it
is flagged as it lands, if the rework changed the diff that it was built on.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace

from board.cards import Card, State, Work
from board.events import CardGraded, FeedbackKind
from board.graph import descendants_of
from board.store import Store, Transaction
from board.store.facts import Fact
from fleet.formatting import listed, one_line
from fleet.git.changes import is_same_change
from fleet.git.own_work import landed_work, landed_works
from fleet.git.repository import Repository

_FLAG_CHARS = 200


async def note_rework(
    tx: Transaction,
    repository: Repository,
    rejected: Mapping[str, Work | None],
    words: str,
    told: Collection[str] = (),
) -> None:
    """Call this before the cards leave the stack. `rejected` has the work that a person saw.

    The agents of the cards in `told` get the same words, so those need no flag.
    """
    cards = await tx.cards()
    below = {key: ids for key, ids in descendants_of(cards, rejected).items() if key not in told}
    # What the person saw of a landed card may have had their own edits in it.
    parents = [cards[each] for each in {each for above in below.values() for each in above}]
    works = {**rejected, **await landed_works(repository, [c for c in parents if c.is_stacked])}
    for card_id, above in below.items():
        is_finished = _is_finished(card := cards[card_id])
        # One that started early goes back to its agent, but only if that unlanded work changes.
        unnoticed = [each for each in above if cards[each].is_stacked or not card.branch.early]
        if is_finished and unnoticed:
            noted = await tx.get_fact(Fact.REWORKED, str(card.serial)) or {}
            for each in unnoticed:
                was = asdict(work) if (work := works[each]) else None
                noted.setdefault(each, {"was": was, "words": []})["words"].append(
                    one_line(words, _FLAG_CHARS)
                )
            await tx.set_fact(Fact.REWORKED, str(card.serial), noted)
        may_have_a_turn = card.branch.early or not is_finished
        if may_have_a_turn and card.progress.claims and card.state is not State.DONE:
            await _tell(tx, card, above, words)


async def flag_if_reworked(store: Store, repository: Repository, card: Card) -> Card:
    """Flag a card that is about to land, and drop its approval, if an ancestor has changed."""
    if not (noted := await store.get_fact(Fact.REWORKED, str(card.serial))):
        return card
    changed: dict[str, list[str]] = {}
    for card_id, each in noted.items():
        if not await _is_as_it_was(repository, await store.find(card_id), each["was"]):
            changed.setdefault(" / ".join(each["words"]), []).append(card_id)
    flags = [
        f"it was built on {listed(ids)}, which changed after this review: {words}"
        for words, ids in changed.items()
    ]
    async with store.write() as tx:
        current, key = await tx.find(card.id), str(card.serial)
        if current and current.serial == card.serial:
            await tx.update(_flagged(current, flags))
            for flag in flags:  # without an event, a later batch would not see the flag
                await tx.record(CardGraded(flag, card=card.id))
            for words, ids in changed.items():  # it may yet get another turn, which ends its flags
                await _tell(tx, current, ids, words)
            if noted == await tx.get_fact(Fact.REWORKED, key):  # else it was sent back once more
                await tx.delete_fact(Fact.REWORKED, key)
    return _flagged(card, flags)


async def _tell(tx: Transaction, card: Card, ancestors: Sequence[str], words: str) -> None:
    text = (
        f"Your task builds on {listed(ancestors)}, which a person has sent back: {words}\n"
        "Your files now have the reworked version. See that your own work still fits it."
    )
    await tx.add_feedback(card, FeedbackKind.REMARK, text, person=True)


def _is_finished(card: Card) -> bool:
    return card.has_work_to_review or card.state is State.MERGING or card.landing.withdrawn


async def _is_as_it_was(
    repository: Repository, card: Card | None, was: Mapping[str, str] | None
) -> bool:
    if not (card and card.state is State.DONE and was and await repository.resolve(was["head"])):
        return False
    now = await landed_work(repository, card)
    return now is not None and await is_same_change(repository, Work(**was), now)


def _flagged(card: Card, flags: list[str]) -> Card:
    if not flags:
        return card
    branch = replace(card.branch, flags=tuple(dict.fromkeys([*card.branch.flags, *flags])))
    return replace(card, branch=branch, reviewed=replace(card.reviewed, approved=None))
