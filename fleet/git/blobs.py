"""Reads and replaces whole files of a tree, byte for byte."""

from collections.abc import Mapping

from fleet.git.command import Git, GitError
from fleet.git.repository import Repository

PLAIN_FILE = "100644"


async def read_blob(git: Git, name: str) -> bytes:
    """Like `Git.blob`, but a file that is not there is empty."""
    try:
        return await git.blob(name)
    except GitError:
        return b""


async def with_files(repository: Repository, tree: str, files: Mapping[str, bytes]) -> str:
    entries = []
    for path, content in files.items():
        blob = await repository.git("hash-object", "-w", "--stdin", stdin=content)
        entries.append(f"{PLAIN_FILE} {blob}\t{path}")
    return await repository.write_tree(entries, over=tree) if entries else tree
