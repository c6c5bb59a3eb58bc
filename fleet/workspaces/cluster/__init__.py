"""Workspaces on a Ray cluster. Each is an ordinary local one, in an actor on some node.

in the runner                         on a node
ClusterWorkspaces ─ Actor ──────────► Bootstrap ─ Node ─ LocalWorkspaces
RemoteWorkspace                                   NodeRepository

In the runner: `workspaces.py`, `remote.py`, `actor_pool.py`, `actor.py`, `connection.py` and
`futures.py`. On a node: `bootstrap.py`, `node.py` and `node_repository.py`. `node_config.py` is
what the runner sends there.
"""

import os

# Ray reads these on import. By default, it would start a cluster here once its connection has
# dropped, send the checkout to the nodes under `uv run`, and answer SIGTERM with a stack trace.
os.environ.setdefault("RAY_ENABLE_AUTO_CONNECT", "0")
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
os.environ.setdefault("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", "1")
