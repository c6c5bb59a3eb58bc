"""Checks of the repository that find, before any work, what would fail late in a run."""

import re

from board.errors import EnvironmentProblem
from fleet.git.command import GitError
from fleet.git.repository import Repository


async def filters_of(repository: Repository, commit: str) -> set[str]:
    found = await repository.git.try_run(
        "grep", "-hE", "--no-color", "^[^#]*filter=", commit, "--", ":(glob)**/.gitattributes"
    )
    return set(re.findall(r"\bfilter=(\S+)", found.text))


async def uses_lfs(repository: Repository, commit: str) -> bool:
    return "lfs" in await filters_of(repository, commit)


async def check_repository(repository: Repository, commit: str) -> None:
    if await uses_lfs(repository, commit):
        installed = (await repository.git.try_run("lfs", "version")).ok
        if not (installed and (await repository.settings()).get("filter.lfs.clean")):
            raise EnvironmentProblem(
                "This repository uses Git LFS, which is not set up here.",
                "Install git-lfs, then run `git lfs install` and `git lfs pull`.",
            )
    if await repository.signs():
        try:
            await repository.commit(f"{commit}^{{tree}}", [], "Try signing", public=True)
        except GitError as error:
            raise EnvironmentProblem(
                f"commit.gpgSign is on, but git cannot sign.\n{error}",
                "Unlock or set your signing key, or turn signing off for this repository.",
            ) from error
