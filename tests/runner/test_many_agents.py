"""Nothing in fleet holds the number of agents below `jobs`. The model is scripted."""

import json
import subprocess

from tests.support.project import FLEET
from tests.support.scripted_server import finish, together, write

AGENTS = 66


def test_more_agents_work_at_once_than_the_shell_allows_open_files(project, server):
    all_there, ids = together(AGENTS), [f"c{n}" for n in range(AGENTS)]
    server.scripts = {each: [all_there(write(each) + finish())] for each in ids}
    plan = {"cards": [{"id": each, "title": each} for each in ids]}
    project.put({"../plan.json": json.dumps(plan)})
    project.fleet("add", "--from", "../plan.json")

    limited = ["sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh", *FLEET]
    subprocess.run([*limited, "run", "--jobs", str(AGENTS)], cwd=project.root, check=True)

    assert sorted(project.landed()) == sorted(ids)
