"""The changes that can be made to a board. Each is recorded together with its event."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

import msgspec

from board import ids
from board.cards import Card, CardChanges, Need, Spec, State, Submitted, status
from board.early_starts import Consequence, consequence
from board.errors import InvalidInput, Refused
from board.events import (
    CardAdded,
    CardChanged,
    CardEdited,
    CardInterrupted,
    CardMoved,
    CardPaused,
    CardRemoved,
    CardRetried,
    CardReturned,
    CardSubmitted,
    Event,
    Feedback,
    FeedbackKind,
)
from board.graph import Graph
from board.schedules import Schedule
from board.steering import Directive, added
from board.store import rows
from board.store.facts import ALL, Fact
from board.store.reader import Reader
from board.transitions import next_state

_UPDATE = "UPDATE cards SET state = :state, spec = :spec, progress = :progress WHERE id = :id"
_RECORD = "INSERT INTO events (time, type, card, data) VALUES (?, ?, ?, ?)"
_PARENT_CHANGED = (
    "Not finished yet: a task that yours builds on has changed since you began. "
    "See that your work still fits, then call finish."
)


class Transaction(Reader):
    async def add(self, spec: Spec, card_id: str | None = None, *, draft: bool = False) -> Card:
        card_id = await self._free_id(card_id, spec.title)
        spec = await self._checked(card_id, spec)
        (card,) = await self.add_all([Card(card_id, spec, State.DRAFT if draft else State.QUEUED)])
        return card

    async def add_all(self, cards: Sequence[Card]) -> list[Card]:
        """Add cards whose ids, specs and graph the caller has checked."""
        last = await self._record_all(CardAdded, cards)
        cards = [
            replace(card, serial=serial) for serial, card in enumerate(cards, last - len(cards) + 1)
        ]
        insert = "INSERT INTO cards VALUES (:id, :born, :state, :spec, :progress)"
        await self._for_each(insert, map(rows.card_to_row, cards))
        await self._link(cards)
        return cards

    async def edit_all(self, cards: Sequence[Card]) -> None:
        """Save cards whose new specs and graph the caller has checked."""
        await self._for_each(_UPDATE, map(rows.card_to_row, cards))
        await self._link(cards)
        await self._record_all(CardEdited, cards)

    async def edit(self, card: Card, spec: Spec) -> Card:
        proposed = card.proposed and spec.title == card.spec.title
        edited = replace(card, spec=await self._checked(card.id, spec), proposed=proposed)
        await self.edit_all([edited])
        if edited.spec.after != card.spec.after:
            Graph(await self.cards()).check_acyclic()
        return edited

    async def rename(self, card: Card, new_id: str) -> Card:
        """Change the id of a card that has never run. Once it has, its id names a branch."""
        if card.progress.claims or card.branch.started:
            raise Refused(
                f"Card {card.id!r} has run, so its id is fixed.", "Add a new card in its place."
            )
        renamed = await self.add(card.spec, new_id, draft=card.state is State.DRAFT)
        for child in [await self.card(child_id) for child_id in await self.children(card)]:
            after = tuple(new_id if parent == card.id else parent for parent in child.spec.after)
            await self.edit(child, replace(child.spec, after=after))
        for feedback in await self.history_of(card, Feedback):
            await self.record(msgspec.structs.replace(feedback, card=new_id))
        await self.remove(card)
        return await self.update(replace(card, id=new_id, serial=renamed.serial))

    async def check_unneeded(self, card: Card) -> None:
        if children := await self.children(card):
            raise Refused(
                f"Card {card.id!r} is needed by {', '.join(children)}.",
                "Remove those first, or change their parents with `fleet edit ID --after …`.",
            )

    async def remove(self, card: Card) -> None:
        await self.check_unneeded(card)
        await self._query("DELETE FROM cards WHERE id = ?", card.id)
        await self.record(CardRemoved(card.spec.title, card=card.id))

    async def move(
        self,
        card: Card,
        event: type[CardMoved],
        *,
        reason: str | None = None,
        need: Need | None = None,
        **changes: Unpack[CardChanges],
    ) -> Card:
        """Change the card's state and record the event. Nothing else may change a state."""
        moved = replace(card, state=next_state(card, event), reason=reason, need=need)
        if moved.state is not State.RUNNING:
            branch = changes.get("branch", card.branch)
            early = () if moved.state is State.DONE else branch.early
            changes["branch"] = replace(branch, submitted=None, early=early)
        card = await self.update(moved, **changes)
        parents = {parent: await self.card(parent) for parent in card.spec.after}
        await self.record(event.of(card, status(card, parents)))
        await self._tell_early_children(card)
        return card

    async def submit(self, card: Card, work: Submitted | None) -> Card:
        """Let others build on a running card's finished work, or with None take that back."""
        if work != card.branch.submitted:
            card = await self.update(card, branch=replace(card.branch, submitted=work))
            news = "finished, and is being checked" if work else "goes back to its agent"
            await self.record(CardSubmitted(news, card=card.id))
            await self._tell_early_children(card)
        return card

    async def interrupt(self, card: Card, reason: str | None = None) -> Card:
        """Take a running card out of the run. It is queued again, unless a person paused it."""
        if card.is_paused:
            return await self.move(card, CardPaused, need=Need.RESUME)
        return await self.move(card, CardInterrupted, reason=reason)

    async def update(self, card: Card, **changes: Unpack[CardChanges]) -> Card:
        card = replace(card, **changes)
        self._db.direct.execute(_UPDATE, rows.card_to_row(card))
        return card

    async def add_feedback(
        self,
        card: Card,
        kind: FeedbackKind,
        text: str,
        *,
        person: bool = False,
        setback: bool = False,
        fork: int | None = None,
    ) -> None:
        """Queue a message for the card's agent, which gets it now or when it next runs.

        While forks race, all of them get the message, unless `fork` names one.
        """
        await self.record(Feedback(kind, text, person, setback, card=card.id, fork=fork))

    async def record(self, event: Event) -> None:
        self._db.direct.execute(_RECORD, rows.event_to_row(event))

    async def delete_transcript(self, card_id: str) -> bool:
        """Delete what the card's agent heard and said, and its output. False if there was none."""
        where = "card = ? AND type NOT GLOB 'card_*' AND type NOT GLOB 'run_*'"
        return bool(await self._query(f"DELETE FROM events WHERE {where} RETURNING 1", card_id))

    async def set_fact(self, kind: Fact, key: str, value: object) -> None:
        await self._query("REPLACE INTO facts VALUES (?, ?, ?)", kind, key, json.dumps(value))

    async def delete_fact(self, kind: Fact, key: str) -> bool:
        """Returns whether there was one."""
        delete = "DELETE FROM facts WHERE kind = ? AND key = ? RETURNING 1"
        return bool(await self._query(delete, kind, key))

    async def add_directive(self, new: Directive) -> Directive:
        directives = added(await self.directives(), new, await self.last_event_id())
        await self.save_directives(directives)
        return directives[-1]

    async def save_directives(self, directives: Sequence[Directive]) -> None:
        await self.set_fact(Fact.DIRECTIVES, ALL, msgspec.to_builtins(directives))

    async def save_schedule(self, schedule: Schedule) -> None:
        await self.set_fact(Fact.SCHEDULE, schedule.id.lower(), msgspec.to_builtins(schedule))

    async def remove_schedule(self, schedule_id: str) -> bool:
        """Returns whether there was one."""
        return await self.delete_fact(Fact.SCHEDULE, schedule_id.lower())

    async def id_like(self, wanted: str) -> str:
        """The wanted id if it is valid and free, and otherwise one that resembles it."""
        with suppress(InvalidInput):
            return await self._free_id(wanted, wanted)
        return await self._free_id(None, wanted)

    async def _tell_early_children(self, parent: Card, *, waits: bool = False) -> None:
        for child in await self.early_children(parent):
            child = await self.card(child.id)  # what followed for a sibling may have moved it
            match consequence(child, parent, parent_waits=waits):
                case Consequence.CONFIRMED:
                    early = tuple(each for each in child.branch.early if each.parent != parent.id)
                    await self.update(child, branch=replace(child.branch, early=early))
                case Consequence.STOPS:
                    await self.interrupt(child, f"it started early on {parent.id}, which must wait")
                case Consequence.WAITS:
                    await self._tell_early_children(child, waits=True)
                case Consequence.RETURNS:
                    await self.add_feedback(child, FeedbackKind.RESULT, _PARENT_CHANGED)
                    reason = f"it started early on {parent.id}, which has changed"
                    await self.move(child, CardReturned, reason=reason)
                case Consequence.RETRIES:
                    reason = f"it failed on work of {parent.id} that did not land"
                    progress = child.progress.retried()
                    await self.move(child, CardRetried, reason=reason, progress=progress)

    async def _free_id(self, wanted: str | None, title: str) -> str:
        if wanted is None:
            return ids.IdAllocator(await self.ids()).name(title)
        ids.check_id(wanted)
        if holder := await self.find(wanted):
            raise InvalidInput(
                f"The id {wanted!r} is taken by card {holder.id!r}: {holder.spec.title}",
                "Ids are unique, whatever their letter case. Choose another, or leave it out.",
            )
        return wanted

    async def _checked(self, card_id: str, spec: Spec) -> Spec:
        """The spec with its parents spelled as the board spells them."""
        spec.check()
        if card_id.lower() in map(str.lower, spec.after):
            raise InvalidInput(
                f"That would make a cycle: {card_id} -> {card_id}.",
                "A card cannot wait for itself.",
            )
        parents = [(await self.card(parent)).id for parent in spec.after]
        return replace(spec, title=spec.title.strip(), after=tuple(dict.fromkeys(parents)))

    async def _link(self, cards: Sequence[Card]) -> None:
        await self._for_each("DELETE FROM edges WHERE child = ?", ([card.id] for card in cards))
        edges = ((c.id, parent, n) for c in cards for n, parent in enumerate(c.spec.after))
        await self._for_each("INSERT INTO edges VALUES (?, ?, ?)", edges)

    async def _record_all(self, kind: type[CardChanged], cards: Sequence[Card]) -> int:
        """Returns the last event's id."""
        events = (kind(card.spec.title, card=card.id) for card in cards)
        await self._for_each(_RECORD, map(rows.event_to_row, events))
        return await self.last_event_id()

    async def _for_each(self, sql: str, parameters: Iterable[Any]) -> None:
        await (await self._db.threaded.executemany(sql, list(parameters))).close()
