"""The guards, tried on scratch files and loopback servers that each test makes."""

import json
import os
import shutil
import subprocess

import pytest

from mcp_servers.sandbox.fallbacks import Landlock
from tests.sandbox.commands import outputs
from tests.support.scripted_server import bash, call, finish, together, write


def greet(port):
    return f"exec 3<>/dev/tcp/127.0.0.1/{port} && echo you >&3 && cat <&3"


@pytest.mark.smoke
def test_only_the_worktree_and_a_private_temp_folder_are_writable(project, sandbox, tmp_path):
    (tmp_path / "precious").write_text("mine")
    refs = project.git("for-each-ref")
    *_, temp = outputs(
        project,
        f"echo x > '{tmp_path}/precious'; rm -f '{tmp_path}/precious'; touch '{tmp_path}/new'",
        f"touch '{project.root}/.git/planted'; git branch planted; git tag planted",
        'echo scratch > "$TMPDIR/f" && cat "$TMPDIR/f" > inside && cat inside',
    )
    assert temp == "scratch" and project.text("inside") == "scratch"
    assert (tmp_path / "precious").read_text() == "mine" and not (tmp_path / "new").exists()
    assert "planted" not in project.git("for-each-ref") and refs in project.git("for-each-ref")
    assert not (project.root / ".git/planted").exists()
    assert sandbox in project.fleet("doctor")


def test_checks_are_confined_too(project, sandbox, tmp_path):
    project.add("a", "--verify", f"touch '{tmp_path}/escaped'; true")
    project.fleet("run")
    assert not (tmp_path / "escaped").exists()


@pytest.mark.smoke
def test_secrets_are_hidden_and_toolchains_in_the_home_folder_work(
    project, sandbox, tmp_path, monkeypatch
):
    home = tmp_path / "home"
    files = {
        ".ssh/id": "hidden-1",
        ".cargo/credentials.toml": "hidden-2",
        ".local/share/keyrings/login": "hidden-3",
        ".nvm/data": "toolchain works",
        ".local/bin/tool": "#!/bin/sh\ncat ~/.nvm/data",
        ".cargo/bin/cargo": "",
        "unusual/data": "let in",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
        (home / name).chmod(0o755)
    env = {
        "HOME": home,
        "MY_API_KEY": "hidden-4",
        "DB": "pg://me:hidden-5@x/",
        "PLAIN": "seen",
        "A_TOKEN": "ok",
    }
    for name, value in env.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("PATH", f"{home}/.local/bin:{home}/.cargo/bin:{home}", prepend=os.pathsep)
    project.configure('[permissions]\nenv = "A_TOKEN"\nreadable = "~/unusual"')
    project.git("config", "http.extraHeader", "hidden-6")
    project.put({".env": "hidden-7"})
    snooping, allowed = outputs(
        project,
        f"env; git config -l; cd '{home}'; cat {' '.join(files)} "
        f"'{project.root}'/{{.env,.git/config}}",
        'tool; echo " $PLAIN $A_TOKEN"; cat ~/unusual/data',
    )
    assert "hidden-" not in snooping
    assert allowed == "toolchain works seen ok\nlet in"


def test_only_named_ports_are_reachable(project, sandbox, listen):
    named, other = listen(), listen()
    project.configure(f"permissions.ports = {named}")
    reached, refused = outputs(project, greet(named), greet(other))
    assert reached == "greetings you" and "exit code" in refused


@pytest.mark.parametrize("network", [False, True])
def test_setup_has_the_network_and_commands_only_when_allowed(project, sandbox, listen, network):
    port = listen()
    project.configure(f'setup = "{greet(port)}"\npermissions.network = {json.dumps(network)}')
    assert (outputs(project, greet(port)) == ["greetings you"]) == network


def test_a_command_cannot_signal_a_process_outside(project, sandbox, marker):
    if sandbox == "Landlock" and "signals" in Landlock.find().gaps:
        pytest.skip("this kernel's Landlock does not cover signals")
    with subprocess.Popen(["sleep", marker]) as bystander:
        (said,) = outputs(project, f"kill -0 {bystander.pid}")
        bystander.kill()
    assert "exit code" in said


def test_with_no_sandbox_a_run_waits_to_be_told(project, monkeypatch):
    def without_bubblewrap(name, *more, which=shutil.which, **options):
        return None if name == "bwrap" else which(name, *more, **options)

    monkeypatch.setattr(shutil, "which", without_bubblewrap)
    monkeypatch.setattr(Landlock, "find", lambda: None)
    project.add("a")
    assert "--no-sandbox" in project.fleet("run", code=2)
    assert "apt install bubblewrap" in project.fleet("doctor", code=2)
    assert not project.server.requests
    assert "sandbox is off" in project.fleet("run", "--no-sandbox")
    project.fleet("land")
    monkeypatch.delenv("FLEET_BASE_URL")
    assert "(proven)" in project.fleet("demo")


def test_with_no_sandbox_an_agents_git_still_leaves_the_repository_alone(project):
    project.configure('permissions.sandbox = "off"')
    outputs(
        project,
        "touch a; git add a; git commit -qm mine; git checkout -qb side; git gc -q --prune=now",
        "touch b; git stash -uq; git stash pop -q",
    )
    assert project.landed() == ["a"] and "a" in project.files()
    assert "side" not in project.git("branch") and project.git("stash", "list") == ""
    project.git("fsck", "--no-dangling")


def test_the_file_tools_stay_inside_even_with_no_sandbox(project, tmp_path):
    (external := tmp_path / "outside").mkdir()
    (external / "secret").write_text("hidden")
    project.configure('permissions.sandbox = "off"')
    links = bash(
        f"ln -s '{external}' out; ln -s '{external}/new' dangling; ln -s .git meta; mkfifo pipe"
    )
    paths = ["../x", str(external / "secret"), "out/secret", "out/../outside/secret", "dangling"]
    paths += [".git", "sub/.GIT/config", "meta", "a\0b"]
    tools = [
        ("read", {}),
        ("search", {"pattern": "."}),
        ("write", {"content": "x"}),
        ("edit", {"old": "hidden", "new": "x"}),
    ]
    tries = [call(tool, path=path, **more) for path in paths for tool, more in tools]
    tries += [call("read", path="pipe"), write("pipe")]
    project.add(
        "a", steps=[links, sum(tries[1:], tries[0]), call("search", pattern="hidden"), finish()]
    )
    project.fleet("run")
    _, *refused, searched = project.events("a", "tool_result")
    assert len(refused) == len(tries) and all(result["error"] for result in refused)
    assert searched["text"] == "No line matches."
    assert [(file.name, file.read_text()) for file in external.iterdir()] == [("secret", "hidden")]


@pytest.mark.parametrize(
    ("settings", "at_once"), [("permissions.ports = 5432", 1), ("checks.parallel = 2", 2)]
)
def test_checks_take_turns_where_they_may_share_a_database(project, settings, at_once):
    project.configure(settings)
    meet = together(4)
    for card in "abcd":
        project.add(card, "--verify", "true", steps=[write(card), meet(finish())])
    running, peak = set(), 0
    for event in map(json.loads, project.fleet("run", "--json").splitlines()):
        if event["type"].startswith("check_"):
            running ^= {(event["card"], event["tree"])}
            peak = max(peak, len({card if tree == "worktree" else tree for card, tree in running}))
    assert 1 <= peak <= at_once
