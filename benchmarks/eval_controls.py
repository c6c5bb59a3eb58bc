"""Checks `fleet eval` on a real repository, with two scripted models whose scores are known.

`own` applies each commit's own change, and must solve every task. `idle` changes nothing, and must
solve none. The repository's tests must already run under its fleet.toml. Any further arguments go
to `fleet eval`.
"""

import argparse
import base64
import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scratch import FLEET

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.scripted_server import ScriptedServer, Step, bash, finish


def evaluate(repository: Path, servers: dict[str, ScriptedServer], *args: str) -> Any:
    with tempfile.TemporaryDirectory(prefix="fleet-bench-") as folder:
        settings = (f'models.{name}.base_url = "{each.url}"' for name, each in servers.items())
        Path(folder, "fleet").mkdir()
        Path(folder, "fleet/config.toml").write_text("\n".join(settings))
        done = subprocess.run(
            [*FLEET, "eval", "--json", *args],
            cwd=repository,
            env=os.environ | {"XDG_CONFIG_HOME": folder},
            stdout=subprocess.PIPE,
        )
    if done.returncode:
        sys.exit(done.returncode)
    return json.loads(done.stdout)


def apply(repository: Path, commit: str) -> Step:
    """The call carries the patch, since the agent's repository does not have the commit."""
    command = ["git", "diff-tree", "-p", "--binary", f"{commit}^", commit]
    packed = base64.b64encode(gzip.compress(subprocess.check_output(command, cwd=repository)))
    return bash(f"echo {packed.decode()} | base64 -d | gunzip | git apply")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    options, more = parser.parse_known_args()
    own, idle = ScriptedServer(), ScriptedServer()
    own.models[0]["max_model_len"] = 1_000_000
    servers = {"own": own, "idle": idle}
    found = evaluate(options.repository, servers, "--dry-run", *more)
    for task in found["tasks"]:
        own.scripts[task["subject"]] = [apply(options.repository, task["commit"]), finish()]
        idle.scripts[task["subject"]] = [finish()]
    done = evaluate(options.repository, servers, "--model", "own", "--model", "idle", *more)
    tasks = len(done["tasks"])
    print(f"{tasks} tasks from {tasks + len(done['left_out'])} commits")
    for score in done["scores"]:
        print(f"{score['name']} solved {score['solved']} of {score['tried']}")
        servers[score["name"]].stop()
    return 0 if [score["solved"] for score in done["scores"]] == [tasks, 0] else 1


if __name__ == "__main__":
    sys.exit(main())
