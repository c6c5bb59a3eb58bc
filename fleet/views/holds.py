"""Why a group, or a card of another repository, holds a card back, in words."""

from board.cards import Card, State, awaited_elsewhere
from board.pilots import Hold
from fleet.formatting import listed


def hold_reason(hold: Hold) -> str:
    if hold.failed:
        failed = listed([card.id for card in hold.failed])
        return f"waits since too many of its group failed; retry or cancel {failed} to go on"
    noun = "pilot" if len(hold.pilots) == 1 else "pilots"
    if all(pilot.awaits_approval for pilot in hold.pilots):
        return f"waits until you approve its {noun} {listed([each.id for each in hold.pilots])}"
    return f"waits for its {noun} {listed(list(map(named, hold.pilots)))}"


def elsewhere_reason(card: Card) -> str | None:
    obstacles = {each.link: each.obstacle for each in card.sightings}
    awaited = awaited_elsewhere(card)
    if card.state is State.DRAFT:
        unread = [link for link in awaited if link not in obstacles]
        return f"your approval lets fleet read {', '.join(unread)}" if unread else None
    unread_one = f"fleet reads once you run `fleet edit {card.id} --draft` and approve the card"
    reasons = [f"waits for {link}, which {obstacles.get(link, unread_one)}" for link in awaited]
    return "; ".join(reasons) or None


def named(card: Card) -> str:
    """The card's id, with its state if it will not move on by itself."""
    if card.state in (State.QUEUED, State.RUNNING, State.MERGING):
        return card.id
    state = "paused" if card.is_paused else "to review" if card.awaits_approval else card.state
    return f"{card.id} ({state})"
