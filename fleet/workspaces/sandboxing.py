"""What the commands of every workspace on this machine may use."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fleet import folders
from fleet.config.schema import Config
from fleet.project import Project, fleet_home
from fleet.workspaces.git_view import GitView
from fleet.workspaces.shared_paths import SharedPaths, can_share
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox import toolchains
from mcp_servers.sandbox.environment import scrubbed, secret_names
from mcp_servers.sandbox.launcher import Launcher
from mcp_servers.sandbox.limits import ResourceLimits
from mcp_servers.sandbox.network import Network
from mcp_servers.sandbox.selection import best_sandbox
from mcp_servers.sandbox.spec import Sandbox, SandboxSpec
from mcp_servers.sandbox.tool_settings import ToolSettings
from mcp_servers.sandbox.unconfined import Unconfined


def sandbox_for(project: Project, config: Config) -> Sandbox:
    if config.permissions.sandbox == "off":
        return Unconfined()
    return best_sandbox(project.checkout, project.make_home())


def limits_of(config: Config) -> ResourceLimits:
    return ResourceLimits(config.limits.memory, config.limits.processes, config.limits.free_disk)


def tool_settings_of(project: Project, config: Config, paths: SharedPaths) -> ToolSettings:
    in_worktree = {*paths.in_git, *paths.shared, *paths.copied}
    logins = config.permissions.login_files
    return ToolSettings.find(os.environ, project.checkout, in_worktree, logins)


def values_of(variables: Sequence[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in variables if name in os.environ}


@dataclass(frozen=True)
class Sandboxing:
    project: Project
    config: Config
    sandbox: Sandbox
    shared_paths: SharedPaths
    limits: ResourceLimits
    settings: ToolSettings
    env: Mapping[str, str]
    # The variables that only `setup` gets.
    logins: Mapping[str, str]
    withheld: Collection[str]
    readable: Sequence[Path]
    first_slot: int = 0

    @classmethod
    async def find(cls, project: Project, config: Config, redactor: Redactor) -> Self:
        permissions, sandbox = config.permissions, sandbox_for(project, config)
        shared_paths = await SharedPaths.find(project, config, sandbox.sharing)
        settings = tool_settings_of(project, config, shared_paths)
        env = scrubbed(os.environ, redactor, keep=permissions.env)
        # A shared environment needs the interpreter that it was made from.
        shared = [(project.checkout / path).resolve() for path in shared_paths.shared]
        extra = [
            *shared,
            *(path for each in shared for path in toolchains.installation(each / "bin")),
            *(project.checkout / Path(path).expanduser() for path in permissions.readable),
        ]
        return cls(
            project,
            config,
            sandbox,
            shared_paths,
            limits_of(config),
            settings,
            env,
            values_of(permissions.login_variables),
            secret_names(os.environ, redactor),
            toolchains.readable(env, extra, settings.needed_paths(env)),
        )

    @property
    def notices(self) -> list[str]:
        sandbox = self.sandbox
        gaps = [f"The sandbox is {sandbox.name}: {sandbox.gaps}."] if sandbox.gaps else []
        return [*gaps, *self.shared_paths.notices]

    @property
    def brought_in(self) -> list[str]:
        """The paths that a worktree gets from the checkout, and not from git."""
        return [*self.shared_paths.shared, *self.shared_paths.copied, *self.settings.in_checkout]

    def new_network(self) -> Network:
        return Network(self.sandbox, self.config.permissions.hosts, self.config.permissions.ports)

    async def launcher(
        self, view: GitView, frozen: Sequence[str], network: Network, short_temp: Path | None
    ) -> Launcher:
        """Also gives the worktree its copied files, and empty temp and home folders."""
        worktree, permissions = view.worktree.path, self.config.permissions
        may_share = can_share(self.config, self.sandbox.sharing)
        spec = SandboxSpec(
            worktree,
            self.project.checkout,
            private=worktree.parent,
            env=self.env,
            readable=self.readable,
            hidden=[self.project.git_dir, fleet_home()],
            shared=self.shared_paths.shared,
            frozen=frozen,
            caches=toolchains.caches(self.env) if may_share else (),
            git_dir=view.path,
            mounts=view.mounts | self.settings.mounts(worktree.parent),
            network=permissions.network is True or permissions.sandbox == "off",
            in_git=self.shared_paths.in_git,
            withheld=self.withheld,
            short_temp=short_temp,
            first_slot=self.first_slot,
        )
        for folder in (spec.home, spec.layers, *([] if short_temp else [spec.temp])):
            folders.remove(folder)
            folder.mkdir()
        self.shared_paths.copy_into(spec)
        self.settings.install(spec)
        launcher = Launcher(self.sandbox, spec, network, self.limits)
        if permissions.ports or permissions.hosts:
            await launcher.share_loopback()
        return launcher

    def for_setup(self, launcher: Launcher) -> Launcher:
        """A list of hosts binds `setup` too. Without one, it has the whole network."""
        spec = launcher.spec
        is_open = spec.network or not self.config.permissions.hosts
        env = {**spec.env, **self.logins}
        return replace(launcher, spec=replace(spec, installing=True, network=is_open, env=env))
