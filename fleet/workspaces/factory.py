"""Where a run's workspaces are: on this machine, or on a cluster."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.util import find_spec

from board.errors import EnvironmentProblem, how_to_install
from fleet.config.schema import Config
from fleet.git.base import Base
from fleet.project import Project
from fleet.workspaces import BaseRefs, Workspaces
from fleet.workspaces.machine import LocalWorkspaces
from mcp_servers.redaction import Redactor


@asynccontextmanager
async def workspaces_for(
    project: Project,
    config: Config,
    base: Base,
    base_refs: BaseRefs,
    redactor: Redactor,
    notice: Callable[..., Awaitable[None]],
) -> AsyncIterator[Workspaces]:
    if not config.cluster.address:
        async with LocalWorkspaces.start(project, config, redactor, base_refs) as machine:
            await notice(*machine.sandboxing.notices)
            yield machine
        return
    if not find_spec("ray"):
        raise EnvironmentProblem(
            "[cluster] needs Ray, and fleet is installed without it.",
            how_to_install("ray"),
        )
    from fleet.workspaces.cluster.workspaces import ClusterWorkspaces

    async with ClusterWorkspaces.start(
        project, config, await base.tip(), base_refs, redactor, notice
    ) as cluster:
        yield cluster
