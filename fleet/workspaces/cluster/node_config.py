"""Everything that a node needs from the runner, except commits. It is sent once per actor."""

import hashlib
import io
import os
import tarfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from board.errors import EnvironmentProblem
from fleet.config.schema import Config
from fleet.git.preflight import filters_of
from fleet.git.repository import Repository
from fleet.project import Project
from fleet.workspaces.sandboxing import Sandboxing, tool_settings_of, values_of
from fleet.workspaces.shared_paths import SharedPaths
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox.environment import names_a_registry, scrubbed
from mcp_servers.sandbox.spec import Sharing
from mcp_servers.sandbox.tool_settings import ToolSettings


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
    # The runner's registries, which a node uses unless its own variables name others.
    registries: Mapping[str, str]
    logins: Mapping[str, str]
    settings: ToolSettings
    secret_names: Sequence[str]
    notices: Sequence[str]

    @classmethod
    async def pack(cls, project: Project, config: Config, tip: str, redactor: Redactor) -> Self:
        repository = project.repository
        await _check_can_bundle(repository, config, tip)
        shared_paths = await SharedPaths.find(project, config, Sharing.LAYERED)
        shallow = _content(project.git_dir / "shallow")
        roots = await repository.git("rev-list", "--max-parents=0", tip)
        git_settings = await repository.settings()
        git_files = {"shallow": shallow, "info/exclude": repository.ignore_rules(git_settings)}
        notices = list(shared_paths.notices)
        if shared_paths.shared and not (config.cluster.checkout or config.setup):
            notices.append(
                f"Cards on the cluster do not get {', '.join(shared_paths.shared[:3])}. "
                "Use setup or cluster.checkout in fleet.toml."
            )
        if config.permissions.ports:
            notices.append("On a cluster, permissions.ports are each node's own.")
        env = values_of(config.permissions.env)
        logins = values_of(config.permissions.login_variables)
        return cls(
            _for_a_node(config),
            hashlib.sha256(roots.encode() + shallow).hexdigest()[:16],
            git_settings.hash_name,
            {name: content for name, content in git_files.items() if content},
            await repository.refs(f"--merged={tip}", "refs/tags"),
            shared_paths.copied,
            _archive(project.checkout, shared_paths.copied),
            env,
            {n: v for n, v in scrubbed(os.environ, redactor).items() if names_a_registry(n, v)},
            logins,
            tool_settings_of(project, config, shared_paths).for_another_machine({*env, *logins}),
            sorted({*redactor.names, *config.hub.secrets}),
            notices,
        )

    def applied_to(self, own: Sandboxing, folder: Path) -> Sandboxing:
        """A node's own sandboxing, with what the runner has sent. Copied files go in `folder`."""
        with tarfile.open(fileobj=io.BytesIO(self.archive)) as archive:
            archive.extraction_filter = lambda member, _: member  # keep symlinks unchanged
            archive.extractall(folder)
        return replace(
            own,
            shared_paths=replace(own.shared_paths, copied=self.copied, source=folder),
            settings=self.settings.over(own.settings),
            env={**self.registries, **own.env, **self.env},
            logins={**own.logins, **self.logins},
        )


def _for_a_node(config: Config) -> Config:
    """Leave out models, servers and agents: only the runner uses them, and they may be private."""
    share = config.workspace.share if config.cluster.checkout else []
    workspace = config.workspace.model_copy(update={"copy_": [], "share": share})
    sections = ("setup", "checks", "limits", "permissions", "cluster")
    needed = {name: getattr(config, name) for name in sections}
    return Config().model_copy(update=needed | {"workspace": workspace})


async def _check_can_bundle(repository: Repository, config: Config, tip: str) -> None:
    settings = await repository.settings()
    for name in await filters_of(repository, tip):
        if name == "lfs" or settings.get(f"filter.{name}.clean"):
            raise EnvironmentProblem(
                f"This repository's files pass through the git filter {name!r}, which nodes lack.",
                "Run it on one machine, with no [cluster].",
            )
    if settings.is_partial:
        raise EnvironmentProblem(
            "This is a partial clone, so it lacks objects that the nodes need.",
            "Clone it with no --filter. A shallow clone works too.",
        )
    (has_submodules,) = await repository.objects.ids([f"{tip}:.gitmodules"])
    if has_submodules and not config.cluster.checkout:
        raise EnvironmentProblem(
            "This repository has submodules, which git bundles cannot carry.",
            "Put a clone with them on each node, and name it in cluster.checkout.",
        )


def _content(file: Path) -> bytes:
    with suppress(OSError):
        return file.read_bytes()
    return b""


def _archive(root: Path, paths: Sequence[str]) -> bytes:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for path in paths:
            archive.add((root / path).resolve(), path)
    return buffer.getvalue()
