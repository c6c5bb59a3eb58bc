"""The branch and the refs that hold one base's stack in git."""

from dataclasses import dataclass

from board.errors import EnvironmentProblem
from fleet.git.card_branch import ARCHIVE
from fleet.git.repository import Repository

# The default base's branch. Each other base has one under INTO.
NAME = "fleet/integration"
INTO = "fleet/into"
# One ref under this is named after the default base, for when the board is lost.
_DEFAULT_BASE = "refs/fleet/base"
_OTHERS = "refs/fleet/into"
# A commit that a person amended still has its card's trailers, and must not pass for a spare copy.
PERSONS_ARCHIVES = f"{ARCHIVE}/rewritten"


@dataclass(frozen=True, slots=True)
class Tips:
    """Where a stack's refs point. Each is None if that ref does not exist."""

    # The branch that people see. They may reset it, delete it or commit on it.
    branch: str | None
    # Where fleet last put the branch. This is the stack itself.
    last: str | None
    # The base's commit that the stack was built on. What lies below is the user's.
    fork_point: str | None


@dataclass(frozen=True)
class Integration:
    repository: Repository
    # The name of the base, unless it is the default one.
    into: str | None = None

    @property
    def name(self) -> str:
        return branch_name(self.into)

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.name}"

    @property
    def last(self) -> str:
        return self._private_ref("last")

    @property
    def pushed(self) -> str:
        """The latest tip of the remote's branch of this name that the stack has taken in."""
        return self._private_ref("pushed")

    async def tips(self) -> Tips:
        refs = self.ref, self.last, self._private_ref("fork")
        return Tips(*await self.repository.objects.ids(refs))

    async def move(self, commit: str, *, expected: str) -> None:
        """Put new commits on top. This is a compare-and-swap."""
        await self.check_movable()
        await self.repository.change_refs(
            f"update {self.last} {commit} {expected}", f"update {self.ref} {commit} {expected}"
        )

    async def replace(self, commit: str, fork_point: str | None, *, expected: Tips) -> None:
        """Put a rebuilt stack in place. This is a compare-and-swap."""
        if commit != expected.branch:
            await self.check_movable()
        if not expected.branch and await self.repository.resolve("refs/heads/fleet"):
            raise EnvironmentProblem(
                "A branch named `fleet` keeps git from making branches under `fleet/`.",
                "Rename it: git branch -m fleet NEW-NAME",
            )
        moves = [(self.last, commit, expected.last), (self.ref, commit, expected.branch)]
        if fork_point:
            moves.append((self._private_ref("fork"), fork_point, expected.fork_point))
        await self.repository.change_refs(
            *(
                f"update {ref} {new} {old}" if old else f"create {ref} {new}"
                for ref, new, old in moves
                if new != old
            )
        )

    async def delete(self, *, expected: Tips) -> None:
        """Delete the branch and the stack's refs. This is a compare-and-swap."""
        refs = {
            self.ref: expected.branch,
            self.last: expected.last,
            self._private_ref("fork"): expected.fork_point,
        }
        await self.repository.change_refs(
            *(f"delete {ref} {old}" for ref, old in refs.items() if old)
        )

    async def check_movable(self) -> None:
        if folder := await self.repository.checked_out_at(self.ref):
            raise EnvironmentProblem(
                f"{self.name} is checked out in {folder}, and moving it would disturb the files.",
                "Switch to another branch there, or run `git switch --detach`.",
            )

    async def archive(self, tip: str, *, by_a_person: bool = False) -> str:
        """Keep commits that the branch is about to lose, or cannot take. Returns the ref."""
        folder = PERSONS_ARCHIVES if by_a_person else f"{ARCHIVE}/integration"
        await self.repository.set_ref(ref := f"{folder}/{tip[:12]}", tip)
        return ref

    def _private_ref(self, kind: str) -> str:
        return f"{_OTHERS}/{kind}/{self.into}" if self.into else f"refs/fleet/{kind}"


def branch_name(into: str | None) -> str:
    return f"{INTO}/{into}" if into else NAME


async def other_bases(repository: Repository) -> list[str]:
    """The bases, other than the default one, that have a stack in git."""
    return [
        ref.removeprefix(f"{_OTHERS}/last/") for ref in await repository.refs(f"{_OTHERS}/last")
    ]


async def recorded_base(repository: Repository) -> str | None:
    refs = await repository.refs(_DEFAULT_BASE)
    return next((ref.removeprefix(f"{_DEFAULT_BASE}/") for ref in refs), None)


async def record_base(repository: Repository, name: str, commit: str) -> None:
    if not await repository.resolve(f"{_DEFAULT_BASE}/{name}"):
        if old := await recorded_base(repository):  # apart: `a` and `a/b` cannot both be refs
            await repository.change_refs(f"delete {_DEFAULT_BASE}/{old}")
        await repository.set_ref(f"{_DEFAULT_BASE}/{name}", commit)
