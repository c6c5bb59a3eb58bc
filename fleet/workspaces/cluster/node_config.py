"""Everything that a node needs from the runner, except commits. It is sent once per actor."""

import hashlib
import io
import os
import tarfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs.unix import Unix

from board.errors import EnvironmentProblem
from fleet.config.schema import Config
from fleet.git.preflight import filters_of
from fleet.git.repository import Repository
from fleet.project import Project
from fleet.workspaces.shared_paths import SharedPaths
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox.spec import Sharing


@dataclass(frozen=True)
class NodeConfig:
    config: Config
    # Clones that have the same history, cut off at the same commits, share a cache.
    cache_name: str
    hash_name: str
    # Files for the cache's git directory.
    git_files: Mapping[str, bytes]
    tags: Mapping[str, str]
    copied: Sequence[str]
    archive: bytes
    env: Mapping[str, str]
    secret_names: Sequence[str]
    notices: Sequence[str]

    @classmethod
    async def pack(cls, project: Project, config: Config, tip: str, redactor: Redactor) -> Self:
        repository = project.repository
        await _check_can_bundle(repository, config, tip)
        shared_paths = await SharedPaths.find(project, config, Sharing.LAYERED)
        shallow = _content(project.git_dir / "shallow")
        roots = await repository.git("rev-list", "--max-parents=0", tip)
        git_files = {"shallow": shallow, "info/exclude": await _ignore_rules(repository)}
        notices = list(shared_paths.notices)
        if shared_paths.shared and not (config.cluster.checkout or config.setup):
            notices.append(
                f"Cards on the cluster do not get {', '.join(shared_paths.shared[:3])}. "
                "Use setup or cluster.checkout in fleet.toml."
            )
        if config.permissions.ports:
            notices.append("On a cluster, permissions.ports are each node's own.")
        return cls(
            _for_a_node(config),
            hashlib.sha256(roots.encode() + shallow).hexdigest()[:16],
            await repository.hash_name(),
            {name: content for name, content in git_files.items() if content},
            await repository.refs(f"--merged={tip}", "refs/tags"),
            shared_paths.copied,
            _archive(project.checkout, shared_paths.copied),
            {name: os.environ[name] for name in config.permissions.env if name in os.environ},
            sorted({*redactor.names, *config.hub.secrets}),
            notices,
        )

    def unpack_copied(self, folder: Path) -> None:
        with tarfile.open(fileobj=io.BytesIO(self.archive)) as archive:
            archive.extraction_filter = lambda member, _: member  # keep symlinks unchanged
            archive.extractall(folder)


def _for_a_node(config: Config) -> Config:
    """Leave out models, servers and agents: only the runner uses them, and they may be private."""
    share = config.workspace.share if config.cluster.checkout else []
    workspace = config.workspace.model_copy(update={"copy_": [], "share": share})
    needed = {name: getattr(config, name) for name in ("setup", "checks", "permissions", "cluster")}
    return Config().model_copy(update=needed | {"workspace": workspace})


async def _check_can_bundle(repository: Repository, config: Config, tip: str) -> None:
    for name in await filters_of(repository, tip):
        if name == "lfs" or await repository.setting(f"filter.{name}.clean"):
            raise EnvironmentProblem(
                f"This repository's files pass through the git filter {name!r}, which nodes lack.",
                "Run it on one machine, with no [cluster].",
            )
    if (await repository.git.try_run("config", "--get-regexp", r"^remote\..*\.promisor$")).ok:
        raise EnvironmentProblem(
            "This is a partial clone, so it lacks objects that the nodes need.",
            "Clone it with no --filter. A shallow clone works too.",
        )
    has_submodules = (await repository.git.try_run("cat-file", "-e", f"{tip}:.gitmodules")).ok
    if has_submodules and not config.cluster.checkout:
        raise EnvironmentProblem(
            "This repository has submodules, which git bundles cannot carry.",
            "Put a clone with them on each node, and name it in cluster.checkout.",
        )


async def _ignore_rules(repository: Repository) -> bytes:
    """The ignore rules that are not committed: the user's global ones and this clone's."""
    named = await repository.setting("core.excludesFile", "path")
    usual = Unix("git").user_config_path / "ignore"
    files = (Path(named) if named else usual, repository.git_dir / "info/exclude")
    return b"\n".join(map(_content, files))


def _content(file: Path) -> bytes:
    with suppress(OSError):
        return file.read_bytes()
    return b""


def _archive(root: Path, paths: Sequence[str]) -> bytes:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for path in paths:
            archive.add((root / path).resolve(), path)
    return buffer.getvalue()
