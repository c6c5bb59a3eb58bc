"""A card's links to cards of other repositories, each written DIR:ID. No I/O.

Fleet reads another board only for a link that has a `Sighting`, and only a person's own `add`,
`edit` or `approve` gives it one. So an agent or a plan can ask for a link, but not follow it.
"""

from pathlib import PurePath

from board.cards import CLOSED, Branch, Card, Sighting, Spec

NOT_READ_YET = "has not been looked up yet"


def split(link: str) -> tuple[str, str]:
    """The folder and the id. No id has a colon."""
    folder, _, card_id = link.rpartition(":")
    return folder, card_id


def allowed(card: Card) -> tuple[Sighting, ...]:
    """The card's sightings once a person has agreed to all its links."""
    known = {each.link: each for each in card.sightings}
    return tuple(known.get(k) or Sighting(k, NOT_READ_YET) for k in card.spec.after_elsewhere)


def open_sightings(card: Card) -> list[Sighting]:
    """Those that news can change. Until the card starts, a delivery may yet be taken back."""
    if not card.sightings or card.state in CLOSED:
        return []
    wanted = (each for each in card.sightings if each.link in card.spec.after_elsewhere)
    return [each for each in wanted if each.obstacle or not card.progress.claims]


def delivered_parents(card: Card) -> list[Card]:
    """Stand-ins for its delivered links, with just what a hand-off tells."""

    def stand_in(seen: Sighting) -> Card:
        name = PurePath(split(seen.link)[0]).name
        title = f"{seen.title} (in the repository {name}, whose files you cannot read)"
        return Card(seen.link, Spec(title), branch=Branch(summary=seen.hand_off))

    return [stand_in(each) for each in allowed(card) if not each.obstacle]
