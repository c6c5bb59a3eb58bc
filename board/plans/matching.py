"""Compares a plan with the board to find the cards to add, to update and to leave alone."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from board import ids
from board.cards import IN_FLIGHT, Card, Cards, Spec, State
from board.errors import did_you_mean
from board.graph import Graph
from board.plans import origins
from board.plans.document import PlanError
from board.plans.omissions import Omissions
from board.plans.origins import Origin
from board.plans.reading import Plan, PlanEntry
from board.schedules import Schedule

_Names = dict[str, list[str]]
# Gives a name that is DIR:ID in full, and None for any other.
AsLink = Callable[[str], str | None]
_NEW = Origin()
_NONE: Cards = {}
_READS_ELSEWHERE = "Added as drafts, since only your approval lets fleet read another repository"


@dataclass
class PlanChanges:
    # The plan's ids, in its order.
    ids: list[str]
    added: list[Card] = field(default_factory=list)
    updated: list[Card] = field(default_factory=list)
    left_alone: list[Card] = field(default_factory=list)
    # Cards that have not started, and whose items have ended in the backlog.
    cancelled: list[Card] = field(default_factory=list)
    schedules: list[Schedule] = field(default_factory=list)
    omissions: Omissions = field(default_factory=Omissions)
    # The tool whose backlog it was.
    tool: str | None = None
    # What to remember of the plan, for its next import.
    origin: Origin = _NEW


def match(
    plan: Plan,
    board: Cards,
    origin: Origin = _NEW,
    recurring_cards: Cards = _NONE,
    as_link: AsLink = lambda _: None,
) -> PlanChanges:
    """Only the cards of `origin` can change. `recurring_cards` stand for the board's schedules."""
    entries = [each for each in plan.entries if not each.card.every]
    recurring = [each for each in plan.entries if each.card.every]
    foreign = {*board, *recurring_cards}.difference(origin.cards.values())
    changes = PlanChanges(
        _ids(plan, entries, board, origin, foreign), omissions=plan.omissions, tool=plan.tool
    )
    names = _names(entries, changes.ids, board, origin)
    if plan.tool:
        ended = {name.casefold() for name in plan.ended}
        own = {name: board[each] for name, each in origin.cards.items() if each in board}
        changes.cancelled = [c for name, c in own.items() if name in ended and c.is_untouched]
        gone = {name for name, c in own.items() if c.is_untouched or c.state is State.CANCELLED}
        # With the same numbering as another backlog, a link never means that one's card.
        linked = {*own, *(str(each.card.id).casefold() for each in entries)}
        known_names = (linked if origin.prefix else names.keys()) - (ended & gone)
        entries = [_with_known_parents(each, known_names, ended, plan) for each in entries]
    for entry, card_id in zip(entries, changes.ids, strict=True):
        spec, known = _spec(entry, names, as_link), board.get(card_id)
        if known is None:
            state = State.DRAFT if entry.card.draft else State.QUEUED
            new = entry.made or Card(card_id, spec, state)
            if spec.after_elsewhere:  # anyone may have written the plan
                new = replace(new, state=State.DRAFT)
                plan.omissions.add(_READS_ELSEWHERE, card_id)
            changes.added.append(replace(new, spec=spec, planned=True))
        elif card_id in foreign and known.spec.title != spec.title:  # only a template can meet one
            cause = f"The group {spec.group!r} was made from another title: {known.spec.title}"
            raise PlanError(entry.place, cause, "Name another group.")
        elif known.state in (*IN_FLIGHT, State.DONE):
            changes.left_alone.append(known)
        else:
            if entry.keys:  # what the format cannot say, such as a check, a person has added
                spec = replace(known.spec, **{key: getattr(spec, key) for key in entry.keys})
            spec = replace(spec, attachments=known.spec.attachments)
            spec = replace(spec, best_of=known.spec.best_of) if known.progress.claims else spec
            if spec != known.spec:
                changes.updated.append(replace(known, spec=spec))
    Graph({**board, **{c.id: c for c in (*changes.added, *changes.updated)}}).check_acyclic()
    schedule_ids = _ids(plan, recurring, recurring_cards, origin, foreign)
    changes.schedules = [
        Schedule(name, str(each.card.every), _spec(each, names, as_link), each.card.draft)
        for each, name in zip(recurring, schedule_ids, strict=True)
    ]
    placed = zip((*entries, *recurring), (*changes.ids, *schedule_ids), strict=True)
    brief = origin.brief if plan.brief is None else plan.brief
    changes.origin = replace(_with_cards(origin, placed), brief=brief)
    if origin.prefix and changes.added:
        what = f"Added as {origin.prefix}…, since other cards have this plan's ids"
        plan.omissions.add(what, *(c.id for c in changes.added if c.id.startswith(origin.prefix)))
    return changes


def _with_cards(origin: Origin, placed: Iterable[tuple[PlanEntry, str]]) -> Origin:
    names = {card_id: name for name, card_id in origin.cards.items()}
    for entry, card_id in placed:
        names[card_id] = (entry.card.id or names.get(card_id, card_id)).casefold()
    return replace(origin, cards={name: card_id for card_id, name in names.items()})


def _with_known_parents(
    entry: PlanEntry, known: Collection[str], ended: Collection[str], plan: Plan
) -> PlanEntry:
    """Drop the parents that a partial export lacks. A card that had any becomes a draft."""
    after = [each for each in entry.card.after if each.casefold() in known]
    unknown = [
        each for each in entry.card.after if each not in after and each.casefold() not in ended
    ]
    what = "Added as drafts, since they wait for items that are not here"
    plan.omissions.add(what, *(f"{entry.card.id} ({each})" for each in unknown))
    draft = entry.card.draft or bool(unknown)
    return replace(entry, card=entry.card.model_copy(update={"after": after, "draft": draft}))


def _ids(
    plan: Plan, entries: Sequence[PlanEntry], board: Cards, origin: Origin, foreign: Collection[str]
) -> list[str]:
    """Each entry's card id.

    An entry with no id is matched by title: the nth entry with a title is the plan's nth card
    with that title.
    """
    places = dict[str, str]()
    for entry in entries:
        if entry.card.id and (first := places.get(entry.card.id.casefold())):
            cause = f"The id {entry.card.id!r} is used at {first} too."
            raise PlanError(entry.place, cause, "Ids are unique, whatever their letter case.")
        if entry.card.id:
            places[entry.card.id.casefold()] = entry.place
    given = {each.made.id: each.made.id for each in entries if each.made}
    by_title = origins.by_title(origin, plan, board)
    allocator = ids.IdAllocator([*board, *foreign, *given])
    given |= {
        name: origin.cards.get(name.casefold()) or allocator.like(origin.prefix + name)
        for name in filter(None, (each.card.id for each in entries if not each.made))
    }
    found = []
    for entry in entries:
        if entry.card.id:
            found.append(given[entry.card.id])
        elif same_title := by_title[_title(entry)]:
            found.append(same_title.pop())
        else:
            found.append(allocator.name(entry.card.title))
    return found


def _names(
    entries: Sequence[PlanEntry], own_ids: Sequence[str], board: Cards, origin: Origin
) -> _Names:
    """The ids and titles that `after` may name. The plan's names win over the board's."""
    on_board, in_plan = defaultdict(list), defaultdict(list)
    for card in board.values():
        on_board[card.spec.title.casefold()].append(card.id)
    for entry, card_id in zip(entries, own_ids, strict=True):
        in_plan[_title(entry)].append(card_id)
    given = zip((entry.card.id for entry in entries), own_ids, strict=True)
    return {
        **on_board,
        **{each.casefold(): [each] for each in (*board, *own_ids)},
        **{name: [each] for name, each in origin.cards.items() if each in board},
        **in_plan,
        **{name.casefold(): [each] for name, each in given if name},
    }


def _spec(entry: PlanEntry, names: _Names, as_link: AsLink) -> Spec:
    unknown = (each for each in entry.card.after if each.casefold() not in names)
    links = {name: link for name in unknown if (link := as_link(name))}
    if links and entry.card.every:
        cause = "A recurring card cannot wait for a card of another repository."
        raise PlanError(entry.place, cause, "Add it once that card is delivered.")
    spec = entry.card.spec(_parents(entry, names, but=links))
    return replace(spec, after_elsewhere=tuple(dict.fromkeys(links.values()))) if links else spec


def _parents(entry: PlanEntry, names: _Names, but: Collection[str]) -> tuple[str, ...]:
    parents = []
    for given in (each for each in entry.card.after if each not in but):
        # In a spreadsheet's cell, ids may be separated by spaces alone.
        for name in [given] if given.casefold() in names else given.split():
            if not (matches := names.get(name.casefold())):
                known = dict.fromkeys(each for some in names.values() for each in some)
                shown = given[:200]
                hint = did_you_mean(shown, list(known)[:5000])
                cause = f"It waits for {shown!r}, which is neither in the plan nor on the board."
                raise PlanError(
                    entry.place,
                    cause,
                    f"{hint}Name a card that does not recur, by its id or its title.",
                )
            if len(matches) > 1:
                cause = f"It waits for {name!r}, which is the title of {len(matches)} cards."
                raise PlanError(
                    entry.place, cause, "Give the one that you mean an id, and name that."
                )
            parents += matches
    return tuple(dict.fromkeys(parents))


def _title(entry: PlanEntry) -> str:
    return entry.card.title.strip().casefold()
