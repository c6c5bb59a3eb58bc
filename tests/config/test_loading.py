import re
from pathlib import Path

import pytest

from board.errors import InvalidInput
from fleet.config import variables
from fleet.config.error_messages import all_keys
from fleet.config.loading import load

ROOT = Path(__file__).parents[2]


def loaded(folder, text, encoding="utf-8"):
    (folder / "fleet.toml").write_bytes(text.encode(encoding))
    return load(folder)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('verfy = ["x"]', "Did you mean 'verify'"),
        ("[limit]", "Did you mean 'limits'"),
        ("[models.default]\nbase_ur = 'x'", "Did you mean 'base_url'"),
        ("[models.default]\napi_key = 'x'", "Did you mean 'api_key_env'"),
        ("[limits]\nverify = 'x'", "belongs at the top"),
        ("turns = 3", "belongs under [limits]"),
        ("[models]\nbase_url = 'http://x'", "under [models.NAME]"),
        ("jobs = true", "whole number"),
        ("[limits]\nturns = 0", "limits.turns is wrong"),
        ("[limits]\nminutes = nan", "limits.minutes is wrong"),
        ("[workspace]\ncopy = ['../x']", "inside the repository"),
        ("[permissions]\ndeny = ['git push']", "bash(COMMAND GLOB)"),
        ("[permissions]\nmode = 'yolo'", "'read-only'"),
        ("workspace.copy = '**.env'", "stand alone"),
        ("permissions.readable = '~nobody/x'", "~/"),
        ("[mcp.a]", "either command or url"),
        ("[mcp.board]\ncommand = 'x'", "built-in"),
        ("[models.default]\nbase_url = 'localhost:8000'", "such as http"),
        ("\nverify = [", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_and_the_fix(tmp_path, text, said):
    with pytest.raises(InvalidInput) as error:
        loaded(tmp_path, text)
    assert said in str(error.value) and "fleet.toml" in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    assert loaded(tmp_path, 'jobs = 2\r\nverify = "echo é"\r\n', encoding).verify == ["echo é"]


def test_the_project_lies_over_the_user_and_under_the_environment(tmp_path, monkeypatch):
    (user := tmp_path / "config/fleet/config.toml").parent.mkdir(parents=True)
    user.write_text(
        "jobs = 2\nreview = true\npermissions.deny = 'a'\n"
        "models.default = {model = 'u', context = 4096}"
    )
    monkeypatch.setenv("FLEET_MODEL", "e")
    config = loaded(tmp_path, "jobs = 3\npermissions.deny = ['b']\nmodels.default.model = 'p'")
    assert (config.jobs, config.review, config.permissions.deny) == (3, True, ["a", "b"])
    assert (config.models["default"].model, config.models["default"].context) == ("e", 4096)
    user.write_text("reveiw = true")
    with pytest.raises(InvalidInput, match=r"config\.toml"):
        load(tmp_path)


def test_the_environment_can_name_the_forge(tmp_path, monkeypatch):
    given = {"KIND": "gitlab", "URL": "https://git.example", "TOKEN": "a-token", "LABEL": ""}
    for name, value in given.items():
        monkeypatch.setenv(f"FLEET_FORGE_{name}", value)
    forge = loaded(tmp_path, "forge = {kind = 'gitea', label = 'mine'}").forge
    assert (forge.kind, forge.url, forge.label) == ("gitlab", "https://git.example", "mine")
    assert forge.token_env == "FLEET_FORGE_TOKEN"


def test_secrets_are_those_that_the_config_names(tmp_path, monkeypatch):
    values = {
        "K": "key-1",
        "T": "opaque-value",
        "LEVEL": "debug",
        "DIR": str(tmp_path),
        "X": "extra",
    }
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    config = loaded(
        tmp_path,
        "models.default.api_key_env = 'K'\nhub.secrets = 'X'\n"
        "mcp.a = {command = 'a', env = {A = '${T}', B = '${LEVEL}', C = '${DIR}'}}",
    )
    assert set(variables.secrets(config)) == {"K", "T", "X"}


def test_every_key_is_in_the_manual():
    manual = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in all_keys() if not re.search(rf"[`\[]{key[-1]}\b", manual)] == []


@pytest.mark.parametrize(
    "example", sorted(ROOT.glob("examples/**/fleet.toml")), ids=lambda p: p.parent.name
)
def test_the_examples_are_valid(example):
    assert load(example.parent).model_fields_set - {"models"}


def test_config_as_people_type_it(tmp_path):
    text = '```toml\nVerify\xa0= "a\xa0b"\nbase = 3.10\nreview = "true"\n[Limits]\nturns = "5"\n```'
    config = loaded(tmp_path, text + "\n")
    assert (config.verify, config.base, config.review) == (["a\xa0b"], "3.10", True)
    assert config.limits.turns == 5
    config = loaded(tmp_path, "[models.Big]\nMax-Tokens = 9\nheaders = { X-Key = 'v' }")
    assert (config.models["Big"].max_tokens, config.models["Big"].headers) == (9, {"X-Key": "v"})
