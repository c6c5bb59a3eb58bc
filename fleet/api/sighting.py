"""One look at other repositories: what has become of the cards that this board waits for?"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from board.cards import CLOSED, Card, Cards, Sighting, State
from board.elsewhere import NOT_READ_YET, open_sightings, split
from board.errors import InvalidInput
from fleet.api.other_board import BrokenLink, OtherBoard, board_file, git_dir_of
from fleet.formatting import listed
from fleet.project import Project

_MAX_SUMMARY_CHARS = 10_000
_MAX_FILES = 20
_OBSTACLES = {
    State.DRAFT: "is a draft",
    State.BLOCKED: "waits for a person",
    State.REVIEW: "waits for a review",
    State.FAILED: "has failed",
    State.CANCELLED: "was cancelled: retry it there, or edit this card",
}
_REVERTED = "was delivered, and then undone or reverted"
_UNDELIVERED = (
    "has landed, and is not delivered: run `fleet deliver` there, "
    "or `fleet sync` once its pull request is merged"
)

# A board's git directory, and a card's id in lower case.
_Node = tuple[Path, str]


class _Removed(BrokenLink):
    """The card has left its board, and its work is not on the base."""


class Look:
    """It blocks, and it reads each link once, however many cards have it."""

    def __init__(self, project: Project, own: Cards) -> None:
        self._project = project
        self._own = {key.lower(): card for key, card in own.items()}
        self._boards: dict[Path, OtherBoard] = {}
        self._git_dir_of = cache(git_dir_of)
        self._seen = cache(self._see)
        self._routes = cache(self._routes_from)

    def close(self) -> None:
        for board in self._boards.values():
            board.close()

    def sightings(self, card: Card, *, strict: bool) -> tuple[Sighting, ...]:
        """The card's sightings as of now. With `strict`, a new link that is broken is an error."""
        now = {each.link: each for each in card.sightings}
        for was in open_sightings(card):
            try:
                now[was.link] = self._seen(was := self._located(was))
                self._refuse_cycle(card, now[was.link])
            except BrokenLink as broken:
                if strict and was.obstacle == NOT_READ_YET:
                    fix = "DIR:ID names a repository's folder, and a card in its `fleet list`."
                    raise InvalidInput(f"{was.link} {broken}.", fix) from None
                # To lose sight of a delivered card's board does not take its work back.
                if was.obstacle or isinstance(broken, _Removed):
                    now[was.link] = replace(was, obstacle=str(broken))
        return tuple(now.values())

    def _located(self, was: Sighting) -> Sighting:
        if was.git_dir and os.path.exists(board_file(Path(was.git_dir))):  # noqa: PTH110
            return was
        if (git_dir := self._git_dir_of(split(was.link)[0])) == self._project.git_dir:
            raise BrokenLink("is in this repository: name the card by its id alone")
        return replace(was, git_dir=str(git_dir))

    def _board(self, git_dir: Path) -> OtherBoard:
        return self._boards.setdefault(git_dir, OtherBoard(git_dir))

    def _see(self, was: Sighting) -> Sighting:
        git_dir, card_id = _node(was)
        board = self._board(git_dir)
        if card := board.find(card_id):
            if obstacle := _obstacle(board, card):
                return Sighting(was.link, obstacle, was.git_dir)
            return Sighting(was.link, None, was.git_dir, card.spec.title, _hand_off(card))
        if not (removed := board.removed(card_id)):
            raise BrokenLink("is not on that board")
        title, was_delivered = removed
        if was_delivered:
            is_reverted = was.obstacle == _REVERTED
            return was if is_reverted else replace(was, obstacle=None, title=title)
        if heirs := board.titled(title):
            raise _Removed(f"was removed or renamed: {heirs[-1].id} there has its title")
        raise _Removed("was removed from that board")

    def _refuse_cycle(self, card: Card, seen: Sighting) -> None:
        own = self._project.git_dir, card.id.lower()
        if seen.obstacle and (route := self._routes(_node(seen), seen.link).get(own)):
            cycle = " -> ".join([card.id, *route[:-1], card.id])
            raise BrokenLink(f"is in a cycle between boards: {cycle}")

    def _routes_from(self, start: _Node, name: str) -> dict[_Node, list[str]]:
        """All that a card waits for, on any board, each with the names on the way there."""
        routes, todo = {start: [name]}, [start]
        for node in todo:
            with suppress(BrokenLink):  # the cards that wait for that one say so
                for awaited, step in self._awaited_by(node):
                    if awaited not in routes:
                        routes[awaited] = [*routes[node], step]
                        todo.append(awaited)
        return routes

    def _awaited_by(self, node: _Node) -> Iterator[tuple[_Node, str]]:
        git_dir, card_id = node
        is_own = git_dir == self._project.git_dir
        card = self._own.get(card_id) if is_own else self._board(git_dir).find(card_id)
        if card and card.state not in CLOSED:
            yield from (((git_dir, parent.lower()), parent) for parent in card.spec.after)
            links = (each for each in open_sightings(card) if each.obstacle and each.git_dir)
            yield from ((_node(each), each.link) for each in links)


def _node(seen: Sighting) -> _Node:
    return Path(str(seen.git_dir)), split(seen.link)[1].lower()


def _obstacle(board: OtherBoard, card: Card) -> str | None:
    if card.state is not State.DONE:
        return _OBSTACLES.get(card.state, "has not landed yet")
    if board.revert_of(card) or (is_there := board.is_on_its_base(card)) is False:
        return _REVERTED
    return None if is_there or card.landing.delivered else _UNDELIVERED


def _hand_off(card: Card) -> str:
    summary, files = card.branch.summary[:_MAX_SUMMARY_CHARS], listed(card.branch.files, _MAX_FILES)
    return f"{summary}\nIt changed: {files}".strip() if files else summary
