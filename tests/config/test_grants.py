"""Each config key either changes what the user is asked to trust, or is known to be harmless."""

import pytest

from fleet.config.error_messages import all_keys
from fleet.config.grants import Exposure, added_by
from fleet.config.loading import load

COMMAND = "mcp.NAME.command = 'a'"
URL = "mcp.NAME.url = 'https://a.example'"
CLIENT = f"{URL}\nmcp.NAME.oauth.client_id = 'c'"
EXTERNAL = "agents.NAME.acp = ['a']"

# For each key: the rest of a config, and two values that must give different lists.
GRANTING = {
    "verify": ("permissions.sandbox = 'off'", "'a'", "'b'"),
    "checks.merge": ("permissions.sandbox = 'off'", "'a'", "'b'"),
    "setup": ("", "'a'", "'b'"),
    "notify.urls": ("", "'json://a.example/a'", "'json://a.example/b'"),
    "notify.command": ("", "'a'", "'b'"),
    "models.NAME.base_url": ("", "'https://a.example'", "'https://b.example'"),
    "models.NAME.api_key_env": ("", "'A'", "'B'"),
    "models.NAME.headers": ("", "{}", "{A = '${B}'}"),
    "agents.NAME.preset": ("", "'claude'", "'gemini'"),
    "agents.NAME.acp": ("", "['a']", "['b']"),
    "agents.NAME.command": ("", "['a']", "['b']"),
    "agents.NAME.mode": ("", "'ask'", "'edit'"),
    "agents.NAME.tools": ("", "'read'", "'*'"),
    "agents.NAME.login": (EXTERNAL, "[]", "['~/.a']"),
    "agents.NAME.env": (EXTERNAL, "{}", "{A = '${B}'}"),
    "forge.kind": ("", None, "'gitea'"),
    "forge.url": ("", "'https://a.example'", "'https://b.example'"),
    "forge.repository": ("", "'a/a'", "'b/b'"),
    "forge.token_env": ("", "'A'", "'B'"),
    "forge.bots": ("", "'a'", "'b'"),
    "forge.label": ("", "'a'", "'b'"),
    "workspace.share": ("", "'a'", "'b'"),
    "workspace.copy": ("", "'a'", "'b'"),
    "permissions.mode": ("", "'ask'", "'edit'"),
    "permissions.sandbox": ("", "'auto'", "'off'"),
    "permissions.network": ("", "['a.example']", "true"),
    "permissions.ports": ("", "1", "2"),
    "permissions.env": ("", "'A'", "'B'"),
    "permissions.logins": ("", "'A'", "'B'"),
    "permissions.readable": ("", "'/a'", "'/b'"),
    "permissions.allow": ("", "'read'", "'bash'"),
    "hub.mcp_json": ("", "false", "true"),
    "mcp.NAME.enabled": (COMMAND, "false", "true"),
    "mcp.NAME.command": ("", "'a'", "'b'"),
    "mcp.NAME.args": (COMMAND, "'a'", "'b'"),
    "mcp.NAME.env": (COMMAND, "{}", "{A = '${B}'}"),
    "mcp.NAME.tools": ("", "'get_*'", "'*'"),
    "mcp.NAME.cwd": (COMMAND, "'a'", "'b'"),
    "mcp.NAME.scope": (COMMAND, "'card'", "'fleet'"),
    "mcp.NAME.url": ("", "'https://a.example'", "'https://b.example'"),
    "mcp.NAME.headers": (URL, "{}", "{A = '${B}'}"),
    "mcp.NAME.oauth.issuer": (f"{CLIENT}\nmcp.NAME.oauth.client_secret_env = 'A'", "'a'", "'b'"),
    "mcp.NAME.oauth.client_secret_env": (f"{CLIENT}\nmcp.NAME.oauth.issuer = 'a'", "'A'", "'B'"),
    "cluster.address": ("", "'a.example:1'", "'b.example:1'"),
}
# These grant something only where the user's own file has less.
NARROWED = {
    "agents.NAME.tools": "agents.NAME.tools = 'read'",
    "mcp.NAME.tools": f"{COMMAND}\nmcp.NAME.tools = 'get_*'",
}
# By table. These start, open and send nothing beyond what a key above has already shown.
HARMLESS = {
    "": "jobs review base start_early",
    "commit": "subject signoff hook",
    "checks": "parallel timeout retries reports tests evidence",
    "models.NAME": "model api fallback patience stall context profile images tool_choice tools "
    "max_tokens reasoning_effort temperature extra_body",
    "models.NAME.price": "input output cached cache_write",
    "agents.NAME": "model prompt patience",
    "limits": "turns tokens minutes attempts memory processes free_disk",
    "budget": "tokens cost minutes",
    "forge": "poll",
    "notify": "on",
    "workspace": "protect",
    "permissions": "ask deny",
    "hub": "tool_tokens secrets",
    "mcp.NAME": "sse timeout max_timeout",
    "mcp.NAME.oauth": "client_id client_metadata_url scopes grant redirect_uri",
    "cluster": "cpus memory checkout patience",
}


@pytest.fixture
def own_config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (file := tmp_path / "config/fleet/config.toml").parent.mkdir(parents=True)
    return file


def test_each_key_is_on_exactly_one_list():
    keys = set(all_keys())
    tables = {key[:end] for key in keys for end in range(len(key))}
    harmless = [f"{t}.{key}".lstrip(".") for t, names in HARMLESS.items() for key in names.split()]
    listed = [*GRANTING, *harmless]
    assert sorted(listed) == sorted(".".join(key) for key in keys - tables)


@pytest.mark.parametrize("key", GRANTING)
def test_a_key_that_grants_something_changes_the_list(tmp_path, own_config, key):
    def shown(rest, value):
        (tmp_path / "fleet.toml").write_text(f"{rest}\n{key} = {value}" if value else rest)
        return added_by(tmp_path)

    (tmp_path / ".mcp.json").write_text('{"mcpServers": {"theirs": {"command": "a"}}}')
    own_config.write_text(f"permissions.mode = 'ask'\n{NARROWED.get(key, '')}")
    rest, one, other = GRANTING[key]
    assert set(shown(rest, other)) - set(shown(rest, one))


@pytest.mark.parametrize(
    ("own", "theirs", "is_shown"),
    [
        ("", "agents.a.mode = 'auto'\npermissions.mode = 'edit'", False),
        ("permissions.mode = 'read-only'", "permissions.mode = 'ask'", True),
        ("permissions.mode = 'edit'", "agents.build.mode = 'auto'", True),
        ("permissions.mode = 'edit'", "agents.a.mode = 'ask'", False),
        ("agents.a.mode = 'read-only'", "agents.a.mode = 'ask'", True),
        ("agents.a.mode = 'auto'\npermissions.mode = 'ask'", "", False),
    ],
)
def test_a_mode_is_shown_if_it_allows_more_than_ones_own(
    tmp_path, own_config, own, theirs, is_shown
):
    own_config.write_text(own)
    (tmp_path / "fleet.toml").write_text(theirs)
    assert bool(added_by(tmp_path)) == is_shown


@pytest.mark.parametrize(
    ("config", "is_one"),
    [
        ("verify = 'a'\nsetup = 'b'\npermissions.network = true", False),
        ("models.default.base_url = 'https://a.example'", False),
        (f"{COMMAND}\nmcp.NAME.scope = 'card'", False),
        (URL, False),
        (f"{COMMAND}\nmcp.NAME.scope = 'fleet'", True),
        (f"{COMMAND}\nmcp.NAME.scope = 'card'\nmcp.NAME.args = '${{KEY}}'", True),
        ("mcp.NAME.url = 'https://a.example/${KEY}'", True),
        ("models.default.api_key_env = 'KEY'", True),
        ("notify.command = 'a'", True),
        (EXTERNAL, True),
        ("forge.url = 'https://a.example'", True),
        ("permissions.sandbox = 'off'", True),
        ("permissions.readable = '~/.ssh'", True),
        ("workspace.copy = '.env'", True),
    ],
)
@pytest.mark.usefixtures("own_config")
def test_what_leaves_the_sandbox_or_reaches_a_key_is_an_exposure(tmp_path, config, is_one):
    (tmp_path / "fleet.toml").write_text(config)
    assert any(isinstance(each, Exposure) for each in added_by(tmp_path)) == is_one


def test_a_project_cannot_drop_the_users_secrets_or_protected_paths(tmp_path, own_config):
    own_config.write_text("hub.secrets = 'MINE'\nworkspace.protect = 'mine'")
    (tmp_path / "fleet.toml").write_text("hub.secrets = []\nworkspace.protect = ['theirs']")
    config = load(tmp_path)
    assert (config.hub.secrets, config.workspace.protect) == (["MINE"], ["mine", "theirs"])
