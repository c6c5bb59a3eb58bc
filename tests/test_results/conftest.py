import os
import subprocess
import sys
from pathlib import Path

import pytest

from fleet.test_results.running import ALL, CheckRun, report_globs
from mcp_servers.sandbox.launcher import Completed
from mcp_servers.text import without_terminal_codes


@pytest.fixture
def check(tmp_path):
    """Runs a command on some files as a workspace would, but with no git and no sandbox."""
    root, temp = tmp_path / "my prójéct", tmp_path / "fleet's temp"
    root.mkdir()
    temp.mkdir()
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env |= {"TMPDIR": str(temp), "CI": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"

    def run(command, files=(), selected=ALL, reports=()):
        for name, text in dict(files).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        with CheckRun.within(temp, command) as running:
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            done = subprocess.run(running.argv(selected), cwd=root, env=env, check=False, **pipes)
            written = [path for glob in report_globs(root, reports) for path in root.glob(glob)]
            completed = Completed(done.returncode, without_terminal_codes(done.stdout))
            return running.result(completed, written, lambda text: text.replace(f"{root}/", ""))

    return run
