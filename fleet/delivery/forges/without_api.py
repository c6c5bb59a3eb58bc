"""Opens a pull request where fleet has no login of its own: through `gh`, or else by a link."""

import asyncio
import json
import shutil
import subprocess
from dataclasses import dataclass
from urllib.parse import quote

from fleet.delivery.forges.location import Address, Location


@dataclass(frozen=True, slots=True)
class Proposal:
    # What was done, or what the user has to do.
    message: str
    url: str | None = None
    has_failed: bool = False


async def propose(
    location: Location, branch: str, target: str | None, title: str, body: str
) -> Proposal:
    repository, fork = location.repository, location.fork
    head = f"{fork.owner}:{branch}" if fork else branch
    where = f": {compare_link(repository, target, head)}" if repository else "."
    by_hand = f"No pull request was opened. Open one from {branch} on {location.remote.name}{where}"
    if not shutil.which("gh") or location.settings.kind not in (None, "github"):
        return Proposal(by_hand)
    # Without this, `gh` prefers a remote named upstream to the one that has the branch.
    named = ["--repo", f"{repository.host}/{repository.path}"] if repository else []

    async def gh(*args: str) -> subprocess.CompletedProcess[str]:
        return await asyncio.to_thread(
            subprocess.run,
            ["gh", "pr", *args, *named],
            input=body,
            cwd=location.remote.repository.git.folder,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )

    if url := _open_request(await gh("view", head, "--json", "url,state")):
        done, said = await gh("edit", url, "--body-file", "-"), f"Updated {url}"
    else:
        onto = ["--base", target] if target else []
        done = await gh("create", "--head", head, *onto, "--title", title, "--body-file", "-")
        url = done.stdout.strip()
        said = f"Opened {url}"
    if done.returncode:
        return Proposal(f"gh failed: {done.stderr.strip()}\n{by_hand}", has_failed=True)
    return Proposal(said, url)


def compare_link(repository: Address, target: str | None, branch: str) -> str:
    """The web address that opens a pull request."""
    home = f"{repository.site}/{repository.path}"
    if "gitlab" in repository.host:
        onto = f"&merge_request[target_branch]={quote(target)}" if target else ""
        return f"{home}/-/merge_requests/new?merge_request[source_branch]={branch}{onto}"
    if "bitbucket" in repository.host:
        return f"{home}/pull-requests/new?source={branch}"
    return f"{home}/compare/{f'{quote(target)}...' if target else ''}{branch}?expand=1"


def _open_request(viewed: subprocess.CompletedProcess[str]) -> str | None:
    try:
        request = json.loads(viewed.stdout)
        return str(request["url"]) if request["state"] == "OPEN" else None
    except (ValueError, KeyError, TypeError):
        return None
