"""Reads and replaces whole files of a tree, byte for byte."""

import io
from collections.abc import Mapping

from fleet.git.command import Git, GitError
from fleet.git.repository import Repository

PLAIN_FILE = "100644"


async def read_blob(git: Git, name: str) -> bytes:
    """`name` is a hash, or `TREE:PATH`. A file that is not there is empty."""
    try:
        await git.copy_output(content := io.BytesIO(), "cat-file", "blob", name)
    except GitError:
        return b""
    return content.getvalue()


async def with_files(repository: Repository, tree: str, files: Mapping[str, bytes]) -> str:
    entries = []
    for path, content in files.items():
        blob = await repository.git("hash-object", "-w", "--stdin", stdin=content)
        entries.append(f"{PLAIN_FILE} {blob}\t{path}")
    return await repository.write_tree(entries, over=tree) if entries else tree
