"""Damaged, oversized and absurd config is refused with a message."""

import json
import os

import pytest

from board.errors import InvalidInput
from fleet.config.detection import detect
from fleet.config.loading import MAX_CHARS, load

MISTAKES = {
    "long number": (f"\njobs = {'9' * 5000}", "line 2: A number has more than 100 digits"),
    "long hex number": (f"base = 0x{'f' * 5000}", "more than 100 digits"),
    "deep key": (f"{'a.' * 10_000}a = 1", "nested more than 50 deep"),
    "deep list": (f"verify = {'[' * 5000}", "not valid TOML"),
    "huge file": ("#" * (MAX_CHARS + 1), " MB"),
    "long command": (f"verify = '{'x' * 200_000}'", "128 KiB"),
    "many mistakes": ("".join(f"key{n} = 1\n" for n in range(1000)), "980 more mistakes"),
    "price": ("models.default.price = {input = 1e308, output = 1}", "price.input is wrong"),
    "header value": ("models.default.headers.X-Team = 'Zürich'", "X-Team is wrong"),
    "header name": ("mcp.a = {url = 'http://127.0.0.1', headers = {'a b' = 'c'}}", "no space"),
    "framing header": ("models.default.headers.Content-Length = '1'", "leave it out"),
    "date": ("models.default.extra_body.a = [1979-05-27]", "extra_body is wrong"),
    "nan": ("models.default.extra_body.a.b = nan", "extra_body is wrong"),
    "NUL in a path": ('workspace.copy = "a\\u0000"', "NUL"),
    "NUL in an argument": ('mcp.a = {command = "a", args = "\\u0000"}', "NUL"),
    "NUL in a name": ('[agents."\\u0000"]', "NUL"),
    "variable name": ('mcp.a = {command = "a", env = {"a=b" = "c"}}', "must not hold ="),
}


@pytest.mark.parametrize(("text", "message"), MISTAKES.values(), ids=MISTAKES)
def test_an_absurd_value_is_refused(tmp_path, text, message):
    (tmp_path / "fleet.toml").write_text(text)
    with pytest.raises(InvalidInput, match=r"fleet\.toml") as error:
        load(tmp_path)
    assert message in str(error.value)


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_the_config_must_be_a_file(tmp_path, make):
    make(tmp_path / "fleet.toml")
    with pytest.raises(InvalidInput, match="is not a file"):
        load(tmp_path)


def test_mcp_json_is_checked_like_the_config(tmp_path):
    (tmp_path / "fleet.toml").write_text("hub.mcp_json = true")
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"a": {"command": "a\0"}}}))
    with pytest.raises(InvalidInput, match=r"\.mcp\.json: mcp\.a\.command is wrong"):
        load(tmp_path)


def test_a_damaged_package_json_gives_no_guess(tmp_path):
    (tmp_path / "package.json").write_text("[" * 100_000)
    assert detect(tmp_path).verify == []


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("FLEET_API_KEY", "hush\u200b", "The API key"),
        ("FLEET_API_KEY", "hush\nhush", "The API key"),
        ("FLEET_MODEL", "a\udcff", "not UTF-8"),
        ("FLEET_BASE_URL", "{url}/\x01", "is not valid"),
        ("TEAM", "hush ü", "The header X-Team"),
    ],
)
def test_a_damaged_variable_is_refused(project, monkeypatch, name, value, message):
    project.configure("models.default.headers.X-Team = '${TEAM:-blue}'")
    project.add("a")
    monkeypatch.setenv(name, value.format(url=project.server.url))
    for command in ("run", "doctor"):
        printed = project.fleet(command, code=2)
        assert message in printed and "hush" not in printed
    assert project.statuses() == {"a": "ready"}
