"""The base: the user's branch that work starts from, and is delivered to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from board.cards import Card
from board.errors import EnvironmentProblem, did_you_mean
from fleet.git import card_branch, integration
from fleet.git.command import GitError, run_directly
from fleet.git.repository import Repository

DETACHED = "HEAD"
_MERGED = "refs/fleet/merged"


class BaseMissing(GitError):
    """The base's branch does not exist. Its cards neither start nor are delivered.

    All else goes on. Its stack stays on the commit that it was last built on.
    """


def checked_out_branch(checkout: Path) -> str | None:
    """The checked-out branch, unless it is one of fleet's own."""
    name = run_directly(checkout, "symbolic-ref", "-q", "HEAD").text.removeprefix("refs/heads/")
    return name if name and not _is_fleets(name) else None


@dataclass(frozen=True)
class Base:
    repository: Repository
    name: str
    # Set if the base is a remote's branch, such as origin/main.
    remote: str | None = None
    # Whether it is the base of the cards that name none.
    is_default: bool = True

    @classmethod
    async def named(cls, repository: Repository, name: str, *, is_default: bool = True) -> Self:
        if _is_fleets(name):
            raise EnvironmentProblem(
                f"{name} cannot be the base.", "Set base to a branch of your own."
            )
        if await repository.resolve(f"refs/heads/{name}"):
            return cls(repository, name, None, is_default)
        remotes = (await repository.settings()).remotes
        return cls(
            repository,
            name,
            next((r for r in remotes if name.startswith(f"{r}/")), None),
            is_default,
        )

    @property
    def branch(self) -> str:
        """The branch's name without the remote's."""
        return self.name.removeprefix(f"{self.remote}/") if self.remote else self.name

    @property
    def ref(self) -> str:
        if self.name == DETACHED:
            return DETACHED
        return f"refs/remotes/{self.name}" if self.remote else f"refs/heads/{self.name}"

    def is_target_of(self, card: Card) -> bool:
        return self.is_named(card.spec.base)

    def is_named(self, name: str | None) -> bool:
        """None stands for the default base."""
        return name == self.name or (self.is_default and name is None)

    async def exists(self) -> bool:
        """Asked by the ref's exact name, so that `main~2` does not pass for a branch."""
        return self.ref in await self.repository.refs(self.ref)

    @property
    def stack_branch(self) -> integration.Integration:
        return integration.Integration(self.repository, None if self.is_default else self.name)

    async def fetch(self) -> None:
        """Bring a remote's branch up to date. Raises `BaseMissing` if the branch is gone."""
        if not self.remote:
            await self.own_tip()
            return
        git = replace(self.repository.git, terminal=True)
        fetched = await git.try_run(
            "fetch",
            "--no-tags",
            "--no-write-fetch-head",
            self.remote,
            f"+refs/heads/{self.branch}:{self.ref}",
        )
        if fetched.ok:
            return
        listed = await git.try_run("ls-remote", self.remote, f"refs/heads/{self.branch}")
        if listed.text or not listed.ok:
            raise EnvironmentProblem(
                f"The base {self.name} cannot be fetched:\n{fetched.error}",
                "Check the remote, or set base to a local branch.",
            )
        # Pruned, so that commands which do not fetch see it as gone too.
        if stale := await self.repository.resolve(self.ref):
            await self.stack_branch.archive(stale, by_a_person=True)
            await self.repository.delete_ref(self.ref, stale)
        await self.own_tip()

    async def note_merged(self, commit: str) -> None:
        """Record the forge's tip of this branch, which has cards that the local one may lack."""
        if self.remote:
            await self.fetch()
        else:
            await self.repository.set_ref(f"{_MERGED}/{self.name}", commit)

    async def tip(self) -> str:
        """The commit that stacks stand on: the branch, with the cards that the forge has merged.

        So cards do not lose their parents' work while the user has not pulled.
        """
        repository = self.repository
        own = await repository.resolve(self.ref) or await self.last_tip() or await self.own_tip()
        merged = None if self.remote else await repository.resolve(f"{_MERGED}/{self.name}")
        if not merged or await repository.contains(own, merged):
            return own
        if await repository.contains(merged, own):
            return merged
        message = f"Merge the pull requests into {self.name}"
        if both := await repository.repeatable_merge(own, merged, message):
            return both
        raise GitError(
            f"Your commits on {self.name} conflict with what the forge has merged into it.",
            "Pull, and resolve the conflict.",
        )

    async def last_tip(self) -> str | None:
        """The commit of this base that its stack was last built on."""
        if self.is_default and await integration.recorded_base(self.repository) != self.name:
            return None
        return (await self.stack_branch.tips()).fork_point

    async def own_tip(self) -> str:
        if tip := await self.repository.resolve(self.ref):
            return tip
        branches = await self.repository.branches()
        if not branches:
            raise EnvironmentProblem(
                "This repository has no commit yet, so there is nothing to start from.",
                "Make one: git commit --allow-empty -m 'Start'",
            )
        how = (
            'Name the base in fleet.toml: base = "BRANCH".'
            if self.is_default
            else "Restore it, or give its cards another: `fleet undo ID` if the card has landed, "
            "then `fleet edit ID --base BRANCH` and `fleet retry ID`."
        )
        raise BaseMissing(
            f"The base branch {self.name!r} does not exist.",
            did_you_mean(self.name, [each for each in branches if not _is_fleets(each)]) + how,
        )


async def refs_of(bases: Sequence[Base]) -> dict[str, str]:
    """The names by which a script may ask for these bases, such as main and origin/main."""
    branches = {base.branch for base in bases if base.name != DETACHED}
    patterns = [f"refs/{kind}/{name}" for name in branches for kind in ("heads", "remotes/*")]
    found = await bases[0].repository.refs(*patterns) if patterns else {}
    # In CI there is often no local branch.
    return {f"refs/heads/{b.branch}": found[b.ref] for b in bases if b.ref in found} | found


def _is_fleets(name: str) -> bool:
    return name == integration.NAME or name.startswith(
        (f"{card_branch.FOLDER}/", f"{integration.INTO}/")
    )
