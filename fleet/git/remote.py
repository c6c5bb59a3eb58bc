"""The remote that pull requests go to."""

import re
from dataclasses import dataclass, replace

from board.errors import EnvironmentProblem, Refused
from fleet.git.base import Base
from fleet.git.command import Git
from fleet.git.preflight import uses_lfs
from fleet.git.repository import Repository

# On the remote: each tip that was offered in a pull request. It outlives the request's branch.
OFFERED = "refs/fleet/offered"
# Here: the remote's fleet refs, each under its full name.
MIRRORED = "refs/fleet/remote"
_TARGETS = "refs/fleet/targets"
_FETCH = ("fetch", "--no-tags", "--no-write-fetch-head")


class PushDeclined(Refused):
    """A rule or a hook of the remote has refused the push. The branch is where it was expected."""


@dataclass(frozen=True)
class Remote:
    repository: Repository
    name: str
    url: str

    @classmethod
    async def of(cls, base: Base) -> "Remote":
        return (await cls.both(base))[0]

    @classmethod
    async def to_push_to(cls, base: Base) -> "Remote":
        return (await cls.both(base))[1]

    @classmethod
    async def both(cls, base: Base) -> tuple["Remote", "Remote"]:
        """The remote that the base comes from, and the one that `git push` would choose."""
        settings = await base.repository.settings()
        remotes = settings.remotes

        def first(*names: str | None) -> "Remote":
            for name in names:
                if name in remotes:
                    return cls(base.repository, name, settings.get(f"remote.{name}.url") or "")
            raise EnvironmentProblem(
                "There is no remote to push to.",
                "Add one with `git remote add origin URL`, "
                "or deliver locally with `fleet deliver`.",
            )

        only = remotes[0] if len(remotes) == 1 else None
        tracked = first(base.remote, settings.get(f"branch.{base.name}.remote"), "origin", only)
        return tracked, first(
            settings.get(f"branch.{base.branch}.pushremote"),
            settings.get("remote.pushdefault"),
            "origin" if tracked.name == "upstream" else None,  # then `origin` is a fork
            tracked.name,
        )

    @property
    def _git(self) -> Git:
        return replace(self.repository.git, terminal=True)

    async def fetch(self, branch: str) -> str | None:
        """The branch's tip on the remote, if it is there."""
        ref, tracking = f"refs/heads/{branch}", f"refs/remotes/{self.name}/{branch}"
        if not await self._git("ls-remote", self.name, ref):
            return None
        await self._git(*_FETCH, self.name, f"+{ref}:{tracking}")
        return await self.repository.resolve(tracking)

    async def fetch_folder(self, folder: str) -> dict[str, str]:
        """The tips of the branches under this folder, by their names."""
        theirs, ours = f"refs/heads/{folder}", f"{MIRRORED}/refs/heads/{folder}"
        await self._git(*_FETCH, "--prune", "--refmap=", self.name, f"+{theirs}/*:{ours}/*")
        found = await self.repository.refs(ours)
        return {folder + ref.removeprefix(ours): tip for ref, tip in found.items()}

    async def fetch_target(self, branch: str) -> str:
        """The tip of a branch that pull requests go to. The remote's name may be a URL."""
        ref = f"{_TARGETS}/{branch}"
        await self._git(*_FETCH, "--refmap=", self.name, f"+refs/heads/{branch}:{ref}")
        return str(await self.repository.resolve(ref))

    async def mirror(self) -> dict[str, str]:
        """Fetch fleet's refs, and deepen a shallow clone. Returns the refs, under MIRRORED."""
        if await self.repository.is_shallow():
            await self._git(*_FETCH, "--unshallow", self.name)
        wanted = (f"+{refs}/*:{MIRRORED}/{refs}/*" for refs in ("refs/heads/fleet", OFFERED))
        deepen = ["--unshallow"] if await self.repository.is_shallow() else []
        await self._git(*_FETCH, *deepen, "--prune", "--refmap=", self.name, *wanted)
        self.repository.objects.close()  # its git has read where the history used to end
        return await self.repository.refs(MIRRORED)

    async def note_offer(self, commit: str) -> None:
        """Record the offered tip on the remote. Some forges refuse the ref, which is harmless."""
        ref = f"{OFFERED}/{commit[:12]}"
        await self._git.try_run("push", "--no-follow-tags", self.name, f"{commit}:{ref}")
        await self.repository.set_ref(f"{MIRRORED}/{ref}", commit)

    async def push(self, commit: str, branch: str, *, replacing: str | None) -> None:
        """Push, unless the remote's branch has moved from `replacing`. No one's push is lost."""
        await self._push_large_files(commit)
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{replacing or ''}"
        pushed = await self._git.try_run(
            "push", "--porcelain", "--no-follow-tags", lease, self.name, f"{commit}:{ref}"
        )
        if declined := re.search(r"\t\[remote rejected\] (.*)", pushed.text):
            raise PushDeclined(
                f"{self.name} declined the push to {branch} {declined[1]}:\n{pushed.error}",
                "Check the repository's rules for that branch.",
            )
        if not pushed.ok:
            raise Refused(
                f"The push to {self.name} was refused:\n{pushed.error}",
                "If someone has just pushed, run `fleet pr` again to take their commits in.",
            )

    async def why_no_push(self, commit: str, branch: str) -> str:
        """Git's error for a trial push, which sends nothing. Empty if the login may push."""
        ref = f"+{commit}:refs/heads/{branch}"
        tried = await self._git.try_run("push", "--dry-run", "--no-follow-tags", self.name, ref)
        return "" if tried.ok else tried.error

    async def _push_large_files(self, commit: str) -> None:
        if await uses_lfs(self.repository, commit):  # its hook would do this, but hooks are off
            await self._git("lfs", "push", self.name, commit)
