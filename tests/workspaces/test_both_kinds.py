"""What holds wherever a workspace is."""

import signal
import sys
from pathlib import Path

import pytest

from tests.support.project import Scratch, assert_none_left, wait_for_process
from tests.support.scripted_server import after, bash, call, finish, together, write

pytestmark = pytest.mark.usefixtures("anywhere")
AWKWARD = Path(__file__).parents[1] / "support/awkward_server.py"


def test_a_graph_lands_through_checks_and_a_conflict(project):
    project.configure('verify = "! grep -r broken --include=*.txt ."')
    both = together(2)
    for name in ("left", "right"):
        steps = [both(write("same.txt", f"{name}\n")), finish(), write("same.txt", "both\n")]
        project.add(name, steps=[*steps, finish()])
    mending = [write("c.txt", "broken"), finish(), bash("cp same.txt c.txt"), finish()]
    project.add("child", "--after", "left", "--after", "right", steps=mending)

    project.fleet("run")

    assert project.text("c.txt") == "both"
    assert project.card("child")["attempts"] == 1
    assert not project.git("status", "--porcelain")
    project.git("fsck", "--strict")


@pytest.mark.smoke
def test_each_checkpoint_is_home_before_the_next_turn(project):
    seen = []
    look = after(lambda: seen.append(project.files("fleet/cards/card")), finish())
    many = bash("mkdir many; for n in $(seq 150); do echo $n > many/$n; done; rm README.md")
    project.add("card", steps=[write("é.txt"), many, look])
    project.fleet("run")
    assert seen == [{"é.txt", *(f"many/{n}" for n in range(1, 151))}]


def test_setup_copies_variables_and_tags_are_there(project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "sesame")
    project.git("tag", "-a", "v1", "-m", "One")
    project.put({".env.test": "copied\n", ".git/info/exclude": "*.mine\n"})
    project.configure(
        'setup = "echo built > built"\nverify = "test -e built -a -e .env.test"\n'
        'workspace.copy = ".env.test"\npermissions.env = "DB_PASSWORD"'
    )
    look = "cat built .env.test; echo ${#DB_PASSWORD}; git describe --abbrev=0; touch a b.mine"
    project.add("card", steps=[bash(look), bash("git status --short a b.mine"), finish()])

    project.fleet("run")

    assert project.server.results("card") == ["built\ncopied\n6\nv1", "?? a"]
    assert project.files() == {"README.md", "fleet.toml", "a"}


@pytest.mark.bubblewrap
def test_commands_are_in_the_sandbox(project, tmp_path):
    (tmp_path / "diary").write_text("private")
    reach = f"echo > /dev/tcp/127.0.0.1/{project.server.server_port}"
    steps = [bash(f"cat {tmp_path}/diary"), bash(reach), bash("touch /usr/planted")]
    project.add("card", steps=[*steps, write("a"), finish()])
    project.fleet("run")
    errors = [event["error"] for event in project.events("card", "tool_result")]
    assert errors == [True, True, True, False]


@pytest.mark.bubblewrap
def test_servers_the_base_settings_logins_and_limits_are_there(project, tmp_path, monkeypatch):
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
    monkeypatch.setenv("NPM_TOKEN", "let-me-in")
    (tmp_path / "npmrc").write_text("registry=https://r.test\n//r.test/:_authToken=hidden\n")
    project.configure("""
        setup = 'test "$NPM_TOKEN" = let-me-in'
        permissions = { network = "r.test", logins = "NPM_TOKEN" }
        limits.memory = 0.1
    """)
    get = "python3 -c 'import urllib.request as u; print(u.urlopen(\"{}\").read())'".format
    steps = [
        bash("python3 -m http.server 8000 --bind 127.0.0.1", background=True),
        bash(get("http://127.0.0.1:8000/README.md")),
        bash(get("http://other.test/")),
        bash("git log -1 --format=%s trunk/é; cat ~/.npmrc; echo $NPM_TOKEN"),
        bash("python3 -c 'import signal; kept = b\"x\" * 300_000_000; signal.pause()'"),
    ]
    project.add("card", steps=[*steps, write("a"), finish()])
    project.fleet("run")
    _, served, refused, settings, stopped, _ = project.server.results("card")
    assert "hello" in served and "not in permissions.network" in refused
    assert settings == "Configure fleet\nregistry=https://r.test\n//r.test/:_authToken="
    assert "limits.memory" in stopped


def test_a_cards_own_server_and_an_outside_agent_run_there(project, external_agent):
    server = f"[mcp.own]\ncommand = '{sys.executable}'\nargs = ['{AWKWARD}']\nscope = 'card'\n"
    project.configure(f"{server}tools = 'poke'\n{external_agent.table()}")
    project.add("inside", steps=[call("own__poke", path="one"), finish()])
    external_agent.add("outside", [["tool", "own__poke", {"path": "two"}], ["write", "three"]])
    external_agent.add("crashing", [["unasked", "touch kept"], ["crash"]])

    project.fleet("run", code=1)

    assert project.files() >= {"one", "two", "three"}
    assert "Something broke inside." in project.card("crashing")["reason"]
    assert "kept" in project.files("fleet/cards/crashing")


@pytest.mark.parametrize(
    ("how", "flags"),
    [(signal.SIGTERM, []), (signal.SIGKILL, []), (signal.SIGKILL, ["--no-sandbox"])],
    ids=["SIGTERM", "SIGKILL", "SIGKILL with no sandbox"],
)
def test_when_the_runner_ends_so_do_its_processes(project, anywhere, marker, how, flags):
    project.add("card", steps=[write("one"), bash(f"touch two; sleep {marker}"), finish()])
    with project.started("run", *flags, fresh=bool(anywhere)) as runner:
        wait_for_process(f"sleep {marker}")
        runner.send_signal(how)
        said = runner.stdout.read()
        assert runner.wait() == (130 if how is signal.SIGTERM else -how), said
    assert_none_left(marker)
    assert how is signal.SIGKILL or "two" in project.files("fleet/cards/card")

    project.fleet("run")
    assert "one" in project.files()
    assert project.server.results("card")[1].startswith("Interrupted, outcome unknown")


def test_a_shallow_clone_with_sha256_works(project, tmp_path):
    origin = Scratch(tmp_path / "origin", project.server).create("--object-format=sha256")
    origin.commit({"second": "2"})
    project.git("clone", "-q", "--depth=1", f"file://{origin.root}", str(tmp_path / "clone"))
    clone = Scratch(tmp_path / "clone", project.server)
    clone.add("card", "--verify", "true", steps=[bash("git log --format=%s > log"), finish()])
    clone.fleet("run")
    assert clone.text("log").splitlines() == ["A person's commit"]
