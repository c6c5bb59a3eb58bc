"""Reads the board of another repository. Nothing there is created, migrated or repaired."""

import re
import sqlite3
from functools import cached_property
from pathlib import Path
from typing import Any

from board.cards import Card, State
from board.events import CardAdded, CardDelivered, CardRemoved, CardWithdrawn
from board.store import rows
from board.store.facts import Fact
from board.store.failures import DamagedRow, NewerBoard
from board.store.schema import MIGRATIONS
from fleet.git.command import run_directly

_BUSY_SECONDS = 2
_CHANGE = re.compile(r"^\s*Fleet-Change: (\w+)", re.MULTILINE)
_REVERTS = re.compile(r"(?:This reverts commit|Fleet-Reverts: \S+) ([0-9a-f]{32,})")
_NEWER = "is on a board that a newer fleet has saved"


class BrokenLink(Exception):
    """A link leads nowhere. The text is the rest of a sentence that starts with the link."""


def git_dir_of(folder: str) -> Path:
    """The git directory that all worktrees of that repository share."""
    found = run_directly(Path(folder), "rev-parse", "--path-format=absolute", "--git-common-dir")
    if not found.ok:
        raise BrokenLink("is in a folder that is missing, or is no git repository")
    return Path(found.text).resolve()


def board_file(git_dir: Path) -> Path:
    return git_dir / "fleet" / "board.db"


class OtherBoard:
    def __init__(self, git_dir: Path) -> None:
        self.git_dir = git_dir

    def close(self) -> None:
        if "_db" in vars(self):
            self._db.close()

    def find(self, card_id: str) -> Card | None:
        return next(iter(self._cards("id = ?", card_id)), None)

    def titled(self, title: str) -> list[Card]:
        return self._cards("json_extract(spec, '$.title') = ?", title)

    def removed(self, card_id: str) -> tuple[str, bool] | None:
        """The title of a card that has left the board, and whether it had been delivered."""
        kinds = [each.type for each in (CardAdded, CardDelivered, CardWithdrawn, CardRemoved)]
        latest = """SELECT type, json_extract(data, '$.title') FROM events
            WHERE type IN (?, ?, ?, ?) AND card = ? COLLATE NOCASE ORDER BY id DESC LIMIT 2"""
        match self._query(latest, *kinds, card_id):
            case [(CardRemoved.type, title), (before, _)]:
                return str(title), before == CardDelivered.type
        return None

    def revert_of(self, card: Card) -> Card | None:
        """The card that reverts it or is about to, unless that has been taken back."""
        revert = self.find(card.landing.reverted_by or "")
        if not revert or revert.state is State.CANCELLED or revert.serial <= card.serial:
            return None
        second = self.revert_of(revert)
        return None if second and second.landing.delivered else revert

    def is_on_its_base(self, card: Card) -> bool | None:
        """Whether git shows a landed card as merged, or as reverted. None if it shows neither.

        The board hears of a merge or a revert by hand only when fleet next runs there.
        """
        base, commit = card.spec.base or self._base, card.landing.commit
        identity = card.landing.identity or commit
        if not (base and commit):
            return None
        wanted = [f"--grep={each}" for each in (identity, "This reverts commit", "Fleet-Reverts:")]
        options = ("--no-show-signature", "--topo-order", "--format=%H %B", "-z", "-F", *wanted)
        since = ("--end-of-options", base, f"^{commit}^", "--")
        log = run_directly(self.git_dir, f"--git-dir={self.git_dir}", "log", *options, *since)
        reverted = set[str]()
        for entry in log.text.split("\0") if log.ok else ():
            names = {entry.partition(" ")[0], *_CHANGE.findall(entry)}
            if identity in names:
                return reverted.isdisjoint(names)
            if reverted.isdisjoint(names):
                reverted.update(_REVERTS.findall(entry))
        return None

    @cached_property
    def _base(self) -> str | None:
        select = "SELECT json_extract(value, '$') FROM facts WHERE kind = ? AND key = 'base'"
        return next((name for (name,) in self._query(select, Fact.SETTING)), None)

    @cached_property
    def _db(self) -> sqlite3.Connection:
        if not (path := board_file(self.git_dir)).exists():
            raise BrokenLink("is in a repository that has no board")
        # With no log beside it, no process has it open, and a plain reader would create that log.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        return sqlite3.connect(f"{path.as_uri()}?{mode}", timeout=_BUSY_SECONDS, uri=True)

    def _cards(self, condition: str, value: str) -> list[Card]:
        if self._query("PRAGMA user_version")[0][0] > len(MIGRATIONS):
            raise BrokenLink(_NEWER)
        found = self._query(f"{rows.SELECT_CARDS} WHERE {condition}", value)
        try:
            return list(map(rows.card_from_row, found))
        except NewerBoard:
            raise BrokenLink(_NEWER) from None
        except DamagedRow:
            raise BrokenLink("is on a damaged board: run `fleet doctor` there") from None

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        try:
            return self._db.execute(sql, parameters).fetchall()
        except (sqlite3.Error, OSError) as error:
            raise BrokenLink(f"is on a board that cannot be read ({error})") from None
