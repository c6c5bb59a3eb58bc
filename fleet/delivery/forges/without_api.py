"""Opens a pull request where fleet has no login of its own: through `gh`, or else by a link."""

import asyncio
import json
import shutil
import subprocess
from dataclasses import dataclass
from urllib.parse import quote

from board.cards import RequestState
from fleet.delivery.forges import ForgeRequest
from fleet.delivery.forges.http import ForgeError
from fleet.delivery.forges.location import Address, Location
from fleet.git.base import DETACHED


class OpenByHand(Exception):
    """There is no `gh` for this forge. The message says how the user can open the pull request."""


class GhCannotTell(ForgeError):
    """`gh` has failed to look for a pull request, perhaps since it is not logged in."""


@dataclass(frozen=True)
class WithoutApi:
    """An `Opener`. It cannot tell who has opened a pull request, and leaves the author empty."""

    location: Location

    async def me(self) -> str:
        return (await self.location.remote.repository.own_email()).partition("@")[0]

    async def find(self, branch: str) -> ForgeRequest | None:
        if not self._has_gh:
            return None
        try:
            found = json.loads(await self._gh("view", self._head(branch), "--json", "url,state"))
            return _open_at(found["url"]) if found["state"] == "OPEN" else None
        except (ValueError, KeyError, TypeError):
            raise GhCannotTell(f"gh did not say whether {branch} has a pull request.") from None
        except ForgeError as error:
            if "no pull requests found" in error.cause:  # it has no exit code of its own
                return None
            raise GhCannotTell(error.cause) from None

    async def create(self, branch: str, target: str, title: str, body: str) -> ForgeRequest:
        repository, head = self.location.repository, self._head(branch)
        base = None if target == DETACHED else target
        link = f": {compare_link(repository, base, head)}" if repository else "."
        by_hand = f"Open one from {branch} on {self.location.remote.name}{link}"
        if not self._has_gh:
            raise OpenByHand(by_hand)
        options = ["--head", head, *(["--base", base] if base else []), "--title", title]
        return _open_at(
            await self._gh("create", *options, "--body-file", "-", body=body, fix=by_hand)
        )

    async def description(self, request: ForgeRequest) -> str:
        try:
            found = json.loads(await self._gh("view", request.url, "--json", "body"))
        except ValueError:
            raise ForgeError(f"gh did not give the description of {request.url}.") from None
        return str(found.get("body", ""))

    async def describe(self, request: ForgeRequest, body: str) -> None:
        await self._gh("edit", request.url, "--body-file", "-", body=body)

    async def close(self, request: ForgeRequest) -> None:
        await self._gh("close", request.url)

    @property
    def _has_gh(self) -> bool:
        return bool(shutil.which("gh")) and self.location.settings.kind in (None, "github")

    def _head(self, branch: str) -> str:
        return f"{self.location.fork.owner}:{branch}" if self.location.fork else branch

    async def _gh(self, *args: str, body: str = "", fix: str = "") -> str:
        # Without this, `gh` prefers a remote named upstream to the one that has the branch.
        repository = self.location.repository
        named = ["--repo", f"{repository.host}/{repository.path}"] if repository else []
        done = await asyncio.to_thread(
            subprocess.run,
            ["gh", "pr", *args, *named],
            input=body,
            cwd=self.location.remote.repository.git.folder,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise ForgeError(f"gh failed: {done.stderr.strip()}", fix)
        return done.stdout.strip()


def _open_at(url: str) -> ForgeRequest:
    return ForgeRequest(
        0, url, "", "", RequestState.OPEN, head="", target="", version="", checks=None
    )


def compare_link(repository: Address, target: str | None, branch: str) -> str:
    """The web address that opens a pull request."""
    home = f"{repository.site}/{repository.path}"
    if "gitlab" in repository.host:
        onto = f"&merge_request[target_branch]={quote(target)}" if target else ""
        return f"{home}/-/merge_requests/new?merge_request[source_branch]={branch}{onto}"
    if "bitbucket" in repository.host:
        return f"{home}/pull-requests/new?source={branch}"
    return f"{home}/compare/{f'{quote(target)}...' if target else ''}{branch}?expand=1"
