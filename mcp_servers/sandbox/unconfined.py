"""No sandbox: a command can do whatever the user can."""

from collections.abc import Sequence

from mcp_servers.sandbox.environment import own_home, pointed_at
from mcp_servers.sandbox.spec import Launch, SandboxSpec, Sharing, with_reaper


class Unconfined:
    name = "off"
    sharing = Sharing.NONE
    gaps = "commands can read, change and reach whatever you can"

    def confine(self, argv: Sequence[str], spec: SandboxSpec) -> Launch:
        env = pointed_at(spec.worktree, spec) | {"TMPDIR": str(spec.temp)}
        home = {"HOME": own_home(spec)} if spec.persistent_home else {}
        return Launch(with_reaper(argv), env | home, spec.worktree)
