"""A Ray cluster as a source of workspaces."""

import asyncio
import itertools
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager
from functools import partial
from typing import Self

from board.concurrency import uninterruptible
from board.errors import EnvironmentProblem, InvalidInput, Outage
from fleet.config.schema import Config
from fleet.git import bundles
from fleet.git.command import GitError
from fleet.git.repository import Repository
from fleet.project import Project
from fleet.workspaces import BaseRefs, Workspace, WorkspaceLost
from fleet.workspaces.cluster.actor import Actor
from fleet.workspaces.cluster.actor_pool import ActorPool, NoCapacity
from fleet.workspaces.cluster.connection import RayConnection
from fleet.workspaces.cluster.node import Node
from fleet.workspaces.cluster.node_config import NodeConfig
from fleet.workspaces.cluster.remote import RemoteWorkspace
from mcp_servers.redaction import Redactor

Notice = Callable[..., Awaitable[None]]

_LOSSES_IN_A_ROW = 5
_SLOTS_PER_ACTOR = 16
_GIT_SECONDS = 900


class ClusterWorkspaces:
    def __init__(
        self,
        repository: Repository,
        connection: RayConnection,
        node_config: NodeConfig,
        base_refs: BaseRefs,
        notice: Notice,
    ) -> None:
        self._repository = repository
        self._connection = connection
        self._node_config = node_config
        self._base_refs = base_refs
        self._notice = notice
        self._noticed: set[str] = set()
        self._actor_pool = ActorPool(self._start_actor, connection.settings.patience)
        # Each actor that has started, by a number that is unique among the live ones.
        self._actors: dict[int, Actor] = {}
        # One lock per node, so that the same commits are not sent to each of its actors.
        self._sending: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._losses: Counter[tuple[str, str]] = Counter()

    @classmethod
    @asynccontextmanager
    async def start(
        cls,
        project: Project,
        config: Config,
        tip: str,
        base_refs: BaseRefs,
        redactor: Redactor,
        notice: Notice,
    ) -> AsyncIterator[Self]:
        node_config = await NodeConfig.pack(project, config, tip, redactor)
        async with RayConnection.open(config.cluster) as connection:
            cluster = cls(project.repository, connection, node_config, base_refs, notice)
            await cluster._notify_once(node_config.notices)
            if not await connection.check_nodes():
                await notice(
                    f"No node of the cluster has {connection.required_resources}. Waiting for one."
                )
            async with aclosing(cluster._actor_pool):
                yield cluster

    @asynccontextmanager
    async def open(
        self, commit: str, branch: str | None = None, start: str | None = None
    ) -> AsyncIterator[Workspace]:
        work, lost = branch or f"commit {commit[:12]}", False
        try:
            # The merge queue goes first, since cards wait for what it lands.
            async with (
                self._actor_pool.lend(first_in_line=not branch) as actor,
                actor.while_alive(),
            ):
                workspace = RemoteWorkspace(
                    actor, self._repository, branch, commit, partial(self._send, actor)
                )
                try:
                    with _as_environment_problem():
                        bases = await self._base_refs()
                        await self._send(actor, commit, bases.values())
                        opening = actor.call(Node.open, commit, branch, start, bases)
                        await actor.finish_or_kill(opening, _GIT_SECONDS)
                    yield workspace
                finally:
                    await actor.finish_or_kill(workspace.close(), _GIT_SECONDS)
        except NoCapacity:
            raise self._no_capacity() from None
        except WorkspaceLost as loss:
            lost = True
            self._count_loss(work, commit, loss)
            raise
        finally:
            if not lost:
                del self._losses[work, commit]

    async def _start_actor(self) -> Actor:
        actor = await Actor.place(self._connection)
        taken = {number for number, each in self._actors.items() if each.is_alive}
        self._actors[number := next(n for n in itertools.count() if n not in taken)] = actor
        try:
            with _as_environment_problem():
                await self._notify_once(
                    await actor.call(Node.start, self._node_config, number * _SLOTS_PER_ACTOR)
                )
        except BaseException:
            await uninterruptible(actor.stop())
            raise
        return actor

    async def _send(self, actor: Actor, commit: str, bases: Iterable[str] = ()) -> None:
        wanted = [commit, *bases, *self._node_config.tags.values()]
        async with self._sending[actor.node_id]:
            if (tips := await actor.call(Node.tips_if_lacking, wanted)) is not None:
                bundle = await bundles.pack(self._repository, wanted, tips)
                await actor.call(Node.receive, bundle, commit)

    async def _notify_once(self, notices: Sequence[str]) -> None:
        new = [text for text in notices if text not in self._noticed]
        self._noticed.update(new)
        await self._notice(*new)

    def _no_capacity(self) -> Exception:
        required = self._connection.required_resources
        waited = f"{self._connection.settings.patience:g} s"
        return (Outage if self._actors else EnvironmentProblem)(
            f"For {waited}, the cluster has had no node with {required} free.",
            "Add a node, or ask for less under [cluster]. Then continue with `fleet run`.",
        )

    def _count_loss(self, work: str, commit: str, loss: WorkspaceLost) -> None:
        """Work that kills its own actor would otherwise be tried for ever."""
        self._losses[work, commit] += 1
        if self._losses[work, commit] >= _LOSSES_IN_A_ROW:
            raise Outage(
                f"{_LOSSES_IN_A_ROW} workspaces in a row were lost for {work}.\n{loss.fix}",
                "If they ran out of memory, raise cluster.memory. Then continue with `fleet run`.",
            )


@contextmanager
def _as_environment_problem() -> Iterator[None]:
    """Blame the environment for these errors, or a misconfigured node would fail every card."""
    try:
        yield
    except (GitError, InvalidInput) as error:
        raise EnvironmentProblem(error.cause, error.fix) from error
