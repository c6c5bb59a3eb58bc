"""Sparse checkouts and partial clones. Reading a file that one lacks makes git download it."""

from fleet.git.command import Git


async def left_out(git: Git) -> set[str]:
    """The tracked paths that are not checked out."""
    return {entry[2:] for entry in await git.fields("ls-files", "-t", "-z") if entry[0] == "S"}


async def missing_blobs(git: Git, commit: str) -> set[str]:
    listed = await git("rev-list", "--objects", "--no-walk", "--missing=print", "--quiet", commit)
    return {line[1:] for line in listed.splitlines() if line.startswith("?")}
