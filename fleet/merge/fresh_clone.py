"""A fresh clone has no board. What earlier clones did for a plan's cards is found in git."""

from collections.abc import Sequence

from board.cards import Card, State, Work
from board.errors import EnvironmentProblem
from board.events import (
    CardFoundLanded,
)
from fleet.attempt.checks import with_own_checks
from fleet.attempt.engine import Engine
from fleet.git import integration
from fleet.git.card_branch import BRANCHES, CardBranch
from fleet.git.card_identity import Name, by_name, name_of
from fleet.git.command import GitError
from fleet.git.delivered import undelivered
from fleet.git.remote import MIRRORED, OFFERED, Remote

_UNSTARTED = (State.DRAFT, State.QUEUED)


async def inherit(engine: Engine) -> None:
    if not (cards := await _candidates(engine)):
        return
    await engine.base.fetch()
    theirs = await _fetch(engine)
    base = await engine.base.tip()
    delivered = by_name(await engine.repository.log("--grep=Fleet-Card: ", base))
    delivered = await _squashed(engine, theirs, base, _names(cards) - delivered.keys()) | delivered
    pending = await _go_on_from(engine, theirs.get(f"{MIRRORED}/{integration.REF}"), base)
    await _mark_done(engine, cards, delivered, pending)
    for card in cards:
        if _name(card) not in delivered and _name(card) not in pending:
            await _take_unfinished(engine, card, theirs.get(f"{MIRRORED}/{BRANCHES}/{card.id}"))


async def known_here(engine: Engine) -> list[Card]:
    """The cards that have landed as far as this clone can tell, with nothing fetched."""
    if not (cards := await _candidates(engine)):
        return []
    refs = (engine.base.ref, f"--glob=refs/*/{integration.NAME}*")
    landed = by_name(await engine.repository.log("--ignore-missing", "--grep=Fleet-Card: ", *refs))
    return [card for card in cards if _name(card) in landed]


async def _candidates(engine: Engine) -> list[Card]:
    board = (await engine.store.cards()).values()
    return [card for card in board if card.planned and not card.claims and card.state in _UNSTARTED]


async def _fetch(engine: Engine) -> dict[str, str]:
    """Fleet's refs on the remote, with the whole history: a card may lie anywhere in it."""
    try:
        return await (await Remote.of(engine.base)).mirror()
    except GitError as error:
        if await engine.repository.is_shallow():
            raise EnvironmentProblem(
                f"This clone is shallow, and its history cannot be fetched.\n{error}",
                "Without it, landed cards would be done again. Let git fetch, or clone in full.",
            ) from error
        await engine.notice(f"The remote was not asked what other clones have done. {error}")
    except EnvironmentProblem:
        pass  # there is no remote
    return {}


async def _squashed(
    engine: Engine, theirs: dict[str, str], base: str, wanted: set[Name]
) -> dict[Name, str]:
    """A squash may drop the trailers. Then only the changes that were offered can tell."""
    repository, found = engine.repository, dict[Name, str]()
    for tip in (
        commit for ref, commit in theirs.items() if ref.startswith(f"{MIRRORED}/{OFFERED}")
    ):
        commits = await repository.commits_of(Work(base, tip))
        if (wanted - found.keys()) & by_name(commits).keys():
            pending = {commit.id for commit in await undelivered(repository, tip, base)}
            found |= by_name(commit for commit in commits if commit.id not in pending)
    return found


async def _go_on_from(engine: Engine, theirs: str | None, base: str) -> dict[Name, str]:
    """Returns the cards on the integration branch. If this clone has one, it stays."""
    repository = engine.repository
    ours = await repository.resolve(integration.REF) or await repository.resolve(integration.LAST)
    if theirs and not ours:
        await engine.integration.ensure(ours := theirs)
        await repository.set_ref(integration.PUSHED, theirs)
    return by_name(await repository.log(ours, f"^{base}")) if ours else {}


async def _mark_done(
    engine: Engine, cards: Sequence[Card], delivered: dict[Name, str], pending: dict[Name, str]
) -> None:
    async with engine.store.write() as tx:
        for card in cards:
            commit = delivered.get(_name(card)) or pending.get(_name(card))
            if commit and (current := await tx.find(card.id)):
                await tx.move(
                    current,
                    CardFoundLanded,
                    commit=commit,
                    checked=bool(with_own_checks(engine.config.merge_checks, [card])),
                    delivered=_name(card) in delivered,
                )


async def _take_unfinished(engine: Engine, card: Card, tip: str | None) -> None:
    branch = CardBranch(engine.repository, card.id)
    if not tip or _name(card) not in by_name(
        await engine.repository.log("-1", "--grep=^Fleet-Unfinished: ", tip)
    ):
        return
    await branch.become(tip)
    origin = (await branch.existing_work()).base
    async with engine.store.write() as tx:
        if current := await tx.find(card.id):
            await tx.update(current, branched=True, claims=1, origin=origin)
    await engine.notice(f"Card {card.id} goes on from the work that the remote has for it.")


def _name(card: Card) -> Name:
    return name_of(card.id, card.spec.title)


def _names(cards: Sequence[Card]) -> set[Name]:
    return set(map(_name, cards))
