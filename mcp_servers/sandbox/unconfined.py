"""No sandbox: a command can do whatever the user can."""

from collections.abc import Sequence

from mcp_servers.sandbox.environment import link_into_home, pointed_at
from mcp_servers.sandbox.spec import Launch, SandboxSpec, Sharing, with_reaper


class Unconfined:
    name = "off"
    sharing = Sharing.NONE
    gaps = "commands can read, change and reach whatever you can"

    def confine(self, argv: Sequence[str], spec: SandboxSpec) -> Launch:
        if spec.persistent_home:
            link_into_home(spec, is_mounted=False)
        env = pointed_at(spec.worktree, spec, spec.persistent_home) | {"TMPDIR": str(spec.temp)}
        return Launch(with_reaper(argv), env, spec.worktree)
