"""Chat templates that vLLM's recipes ask for. They are in its repository, not in its package."""

from pathlib import Path

import httpx

from mcp_servers.atomic_write import write_atomically

EXAMPLES = "https://raw.githubusercontent.com/vllm-project/vllm/v0.32.0/examples"
_TIMEOUT_SECONDS = 15


def url(file: Path) -> str:
    return f"{EXAMPLES}/{file.name}"


async def download(file: Path) -> None:
    """Leaves no file if the download fails."""
    try:
        async with httpx.AsyncClient(timeout=_TIMEOUT_SECONDS, follow_redirects=True) as http:
            reply = (await http.get(url(file))).raise_for_status()
    except httpx.HTTPError:
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, reply.content)
