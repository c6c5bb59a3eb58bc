"""`doctor` cannot pass where `run` would refuse, and a slow check is not silent."""

import socketserver
import threading

import pytest

from fleet.gates import check_runs
from fleet.notices import Notices


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('verify = "echo no such module; false"', "no such module"),
        ('setup = "echo no such package; false"', "no such package"),
        ('workspace.copy = "README.md"', "README.md is in git"),
        ('mcp.a.command = "no-such-program"', "no-such-program"),
        ('permissions.deny = "bsah"', "bsah"),
    ],
)
def test_doctor_fails_where_a_run_would(project, config, cause):
    project.configure(config)
    project.add("a")
    assert cause in project.fleet("doctor", code=2) and cause in project.fleet("run", code=2)


def test_a_run_does_not_repeat_the_checks_that_doctor_has_passed(project):
    project.configure('verify = "true"')
    assert "these pass on the base: true" in project.fleet("doctor")
    project.add("a")
    assert '"tree": "base"' not in project.fleet("run", "--json")


def test_a_slow_check_shows_its_time_and_its_last_line(project, monkeypatch):
    reported = threading.Event()

    async def post(self, *texts, real=Notices.post):
        await real(self, *texts)
        if any("line: test 2 of 9" in text for text in texts):
            reported.set()

    monkeypatch.setattr(Notices, "post", post)
    monkeypatch.setattr(check_runs, "PROGRESS_SECONDS", 0.05)
    with socketserver.TCPServer(("127.0.0.1", 0), lambda *_: reported.wait(60)) as gate:
        threading.Thread(target=gate.handle_request, daemon=True).start()
        port = gate.server_address[1]
        check = f"echo test 1; echo test $((1+1)) of 9; cat </dev/tcp/127.0.0.1/{port}"
        project.configure(f'verify = "{check}"\npermissions.ports = {port}')
        said = project.fleet("doctor")
    assert "` has run for " in said and "Its last line: test 2 of 9" in said
