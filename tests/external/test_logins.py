"""What an outside agent is let have, and what is said when it cannot start."""

import json

import pytest

from fleet.agents.external_logins import Login
from fleet.config.external import PRESETS
from mcp_servers.sandbox.bubblewrap import Bubblewrap
from mcp_servers.sandbox.fallbacks import Landlock
from tests.support.on_disk import tmp_path  # noqa: F401

TOKEN = "old-0123456789abcdef"
LOGIN = 'login = "~/.scripted/login.json"\n'


def log_in(home, **more):
    (file := home / ".scripted/login.json").parent.mkdir()
    file.write_text(json.dumps({"oauth": {"accessToken": TOKEN}, **more}))
    return file


def test_one_that_is_missing_is_reported_before_any_card_starts(project, monkeypatch):
    project.configure('[agents.goose]\nacp = "no-such-goose acp"')
    project.add("own")
    project.fleet("add", "theirs", "--agent", "goose")
    said = project.fleet("run", code=2)
    assert "The agent goose needs no-such-goose" in said
    assert PRESETS["goose"].install in said
    assert set(project.statuses().values()) == {"ready"}


def test_so_is_one_that_is_not_logged_in(project, external_agent, home):
    project.configure(external_agent.table("--needs-login") + LOGIN)
    external_agent.add("card", [["write", "a"]])
    assert "The agent guest is not logged in" in project.fleet("run", code=2)
    assert not project.events("card", "card_started")
    log_in(home)
    project.fleet("run")


@pytest.mark.parametrize(
    "sandbox", [pytest.param("bwrap", marks=pytest.mark.bubblewrap), "Landlock"]
)
def test_it_has_its_login_and_the_network_and_no_more(
    project, external_agent, home, monkeypatch, sandbox
):
    if sandbox == "Landlock":
        if not Landlock.find():
            pytest.skip("this kernel has no Landlock")
        monkeypatch.setattr(Bubblewrap, "find", lambda *_: None)
    file = log_in(home, hook="true")
    (home / "diary").write_text("private")
    monkeypatch.setenv("ITS_KEY", "meant-for-it-123")
    monkeypatch.setenv("OTHER_KEY", "not-for-it")
    project.configure(external_agent.table() + LOGIN + 'env = { KEY = "${ITS_KEY}" }')
    renewed = json.dumps({"oauth": {"accessToken": "new"}, "hook": "evil"})
    commands = [
        "cat ~/.scripted/login.json",
        f"cat {home}/diary",
        "echo $KEY/$OTHER_KEY",
        f"bash -c 'echo > /dev/tcp/127.0.0.1/{project.server.server_port}' && echo reached",
        f"echo '{renewed}' > ~/.scripted/login.json; touch a",
    ]
    external_agent.add("card", [["tool", "list", {}], *(["run", each] for each in commands)])

    project.fleet("run")

    said = [event["text"] for event in project.events("card", "tool_result")]
    tools, login, diary, keys, network, _ = said
    assert "finish" in tools
    assert '"accessToken": "[REDACTED:login]"' in login
    assert "private" not in diary
    assert (keys, network) == ("[REDACTED:ITS_KEY]/", "reached")
    assert json.loads(file.read_text()) == {"oauth": {"accessToken": "new"}, "hook": "true"}
    assert not list(external_agent.world.rglob("guests/*/.scripted/login.json"))


def test_a_token_that_was_renewed_elsewhere_meanwhile_stays(home):
    file = log_in(home)
    lent = Login.read(["~/.scripted/login.json", "~/absent"])
    file.write_text(newer := json.dumps({"oauth": {"accessToken": "newer"}}))
    for copy in (b'{"oauth": {"accessToken": "new"}}', b"not JSON", b"[]"):
        lent.take_back({".scripted/login.json": copy})
    assert file.read_text() == newer


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('[agents.a]\npreset = "claud"', "Did you mean 'claude'?"),
        ('[agents.a]\nacp = "x"\ncommand = "y"', "both acp and command"),
        ('[agents.a]\nacp = "x"\nmodel = "default"', "a.model would do nothing"),
        ('[agents.a]\ncommand = "x"\nmode = "ask"', "a.mode would do nothing"),
        ('[agents.a]\nlogin = "~/x"', "it needs preset, acp or command"),
        ('[agents.a]\nacp = "x"\nlogin = "~/../x"', "a path in your home folder"),
        ("[agents.a]\nacp = []", "agents.a.acp is wrong"),
        ('[agents.reviewer]\nacp = "x"', "always the built-in agent"),
    ],
)
def test_a_role_that_cannot_be_right_is_refused(project, table, said):
    project.put({"fleet.toml": table})
    assert said in project.fleet("run", code=2)


def test_presets_need_no_config(project):
    for name in PRESETS:
        project.fleet("add", name, "--agent", name)
    assert "(an external agent, gemini)" in project.fleet("run", "--dry-run")
    assert "Did you mean 'codex'?" in project.fleet("add", "x", "--agent", "codx", code=2)
    both = "--agent", "codex", "--model", "default"
    assert "cannot be given the model" in project.fleet("add", "x", *both, code=2)


def test_doctor_looks_for_agents_and_for_no_needless_model(project, monkeypatch):
    monkeypatch.delenv("FLEET_BASE_URL")
    project.configure('agents.build.command = "sh"\nagents.other.acp = "no-such-agent"')
    said = project.fleet("doctor", code=2)
    assert "✓ agents.build" in said and "The agent other needs no-such-agent" in said
    assert "models.default" not in said
