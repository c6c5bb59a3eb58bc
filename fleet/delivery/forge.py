"""Opening or updating a pull request through `gh`, or else giving the link that does it."""

import asyncio
import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from urllib.parse import quote

from fleet.git.base import DETACHED, Base
from fleet.git.integration import NAME
from fleet.git.remote import Remote

_HOSTED = re.compile(
    r"(?:https?://(?:[^/]*@)?(?P<web>[^/]+)/|ssh://(?:[^/]*@)?(?P<ssh>[^/:]+)(?::\d+)?/"
    r"|(?:[^/@]+@)?(?P<scp>[^/:]+):(?!//))(?P<path>.+?)(?:\.git)?/?"
)


@dataclass(frozen=True, slots=True)
class Proposal:
    # What was done, or what the user has to do.
    message: str
    url: str | None = None


async def propose(remote: Remote, base: Base, branch: str, title: str, body: str) -> Proposal:
    """Open or update the pull request."""
    target = None if base.name == DETACHED else base.branch
    link = compare_link(await remote.url(), target, branch)
    by_hand = f"Open a pull request from {branch}" + (
        f": {link}" if link else f" on {remote.name}."
    )
    if not shutil.which("gh"):
        return Proposal(by_hand)

    async def gh(*args: str) -> subprocess.CompletedProcess[str]:
        return await asyncio.to_thread(
            subprocess.run,
            ["gh", "pr", *args],
            input=body,
            cwd=remote.repository.git.folder,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )

    if url := _open_request(await gh("view", branch, "--json", "url,state")):
        done, said = await gh("edit", url, "--body-file", "-"), f"Updated {url}"
    else:
        onto = ["--base", target] if target else []
        done = await gh("create", "--head", branch, *onto, "--title", title, "--body-file", "-")
        url = done.stdout.strip()
        said = f"Opened {url}"
    if done.returncode:
        return Proposal(f"gh failed: {done.stderr.strip()}\n{by_hand}")
    return Proposal(said, url)


def compare_link(remote_url: str, target: str | None, branch: str = NAME) -> str | None:
    """The web address that opens a pull request. It never includes the URL's login."""
    if not (hosted := _HOSTED.fullmatch(remote_url)):
        return None
    host = hosted["web"] or hosted["ssh"] or hosted["scp"]
    home = f"https://{host}/{hosted['path']}"
    if "gitlab" in host:
        onto = f"&merge_request[target_branch]={quote(target)}" if target else ""
        return f"{home}/-/merge_requests/new?merge_request[source_branch]={branch}{onto}"
    if "bitbucket" in host:
        return f"{home}/pull-requests/new?source={branch}"
    return f"{home}/compare/{f'{quote(target)}...' if target else ''}{branch}?expand=1"


def _open_request(viewed: subprocess.CompletedProcess[str]) -> str | None:
    try:
        request = json.loads(viewed.stdout)
        return str(request["url"]) if request["state"] == "OPEN" else None
    except (ValueError, KeyError, TypeError):
        return None
