"""What keeps a landed card from being delivered, kept in git in case the board is lost.

Its parents and its need for approval are trailers, so every clone has them. Its flags and its own
checks do not belong in the project's history, and are in a ref that is never pushed.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import msgspec

from board.cards import Card, Landing
from board.events import CardFoundLanded
from board.store import Transaction
from fleet.git import request_branch
from fleet.git.blobs import read_blob
from fleet.git.card_branch import BRANCHES
from fleet.git.delivered import identities_in
from fleet.git.integration import Integration
from fleet.git.remote import MIRRORED, OFFERED
from fleet.git.repository import Commit, Repository
from fleet.merge import pushed_work

_RECORDS = "refs/fleet/conditions"
_AFTER = re.compile(r"^Fleet-After: (\S+)$", re.MULTILINE)
# Written out, to tell a card with no parent from one whose release did not record parents.
_NO_PARENT = "(none)"
_NEEDS_APPROVAL = "Fleet-Approval: required"
_UNKNOWN = "the board was lost, and its commit is too old to say whether it needs an approval"
_TAKEN_BACK = "the board was lost, and it may have been taken back just before"


class _Record(msgspec.Struct, frozen=True):
    identity: str
    flags: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()


def trailers(card: Card, *, reviews_after: bool) -> list[str]:
    lines = [f"Fleet-After: {parent}" for parent in card.spec.after or [_NO_PARENT]]
    needs_approval = reviews_after or card.landing.needs_approval or card.branch.flags
    return [*lines, _NEEDS_APPROVAL] if needs_approval else lines


def parents_of(commit: Commit) -> list[str] | None:
    """The ids of its card's parents. None if an earlier release made the commit."""
    found = _AFTER.findall(commit.message)
    return [each for each in found if each != _NO_PARENT] if found else None


async def record(repository: Repository, card: Card, identity: str) -> None:
    """Save the card's flags and own checks for its commit with this identity."""
    if card.branch.flags or card.spec.verify:
        content = msgspec.json.encode(_Record(identity, card.branch.flags, card.spec.verify))
        blob = await repository.git("hash-object", "-w", "--stdin", stdin=content)
        await repository.set_ref(f"{_RECORDS}/{card.id}", blob)


@dataclass(frozen=True)
class Conditions:
    """What git says of the commits on one stack."""

    _records: Mapping[str, _Record]
    # The identities on the remote's branch, and those of which fleet says that it pushed them.
    _pushed: set[str]
    _offered: set[str]
    # The identities on the branches of cards' own pull requests.
    _in_own_requests: set[str]
    # The refs of cards' branches. A card has one only while it is off the stack.
    _branches: set[str]

    @classmethod
    async def read(cls, branch: Integration, base_tip: str) -> Self:
        repository, records = branch.repository, {}
        for blob in (await repository.refs(_RECORDS)).values():
            with suppress(msgspec.DecodeError):
                found = msgspec.json.decode(await read_blob(repository.git, blob), type=_Record)
                records[found.identity] = found
        own_branches = f"--glob=refs/*/{request_branch.FOLDER}/*"
        pushed, offered, own = [
            identities_in(await repository.log("--ignore-missing", refs, f"^{base_tip}"))
            for refs in (branch.pushed, f"--glob={MIRRORED}/{OFFERED}", own_branches)
        ]
        return cls(records, pushed, offered, own, set(await repository.refs(BRANCHES)))

    def checks_of(self, commit: Commit) -> tuple[str, ...]:
        return self._record_of(commit).verify

    async def restore(self, tx: Transaction, card: Card, commit: Commit, *, checked: bool) -> None:
        """Mark the card as landed with this commit, and no more deliverable than it was."""
        flags, is_pushed = self._record_of(commit).flags, commit.identity in self._pushed
        if parents_of(commit) is None and not is_pushed:
            flags += (_UNKNOWN,)
        if f"{BRANCHES}/{commit.cards[0]}" in self._branches:
            flags += (_TAKEN_BACK,)
        needs_approval = bool(flags) or _NEEDS_APPROVAL in commit.message.split("\n")
        # `fleet pr` pushes only approved cards, but a person may push any, and a flag come later.
        is_vouched_for = not needs_approval or (commit.identity in self._offered and not flags)
        card = await tx.move(
            card,
            CardFoundLanded,
            branch=replace(card.branch, flags=flags),
            landing=Landing(
                commit=commit.id,
                identity=commit.identity,
                checked=checked,
                needs_approval=needs_approval,
                approved=is_pushed and is_vouched_for,
            ),
            request=card.request.joined(None) if is_pushed else card.request,
        )
        if commit.identity in self._in_own_requests:
            await pushed_work.note_own_request(tx, card)

    def _record_of(self, commit: Commit) -> _Record:
        return self._records.get(commit.identity) or _Record(commit.identity)
