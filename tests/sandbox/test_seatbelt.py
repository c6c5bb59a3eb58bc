"""Only the profile's text is checked here. It takes a Mac to run it."""

from dataclasses import replace

import pytest

from mcp_servers.sandbox import toolchains
from mcp_servers.sandbox.fallbacks import Seatbelt
from mcp_servers.sandbox.spec import SandboxSpec


@pytest.fixture
def real(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "var").symlink_to("private")
    return tmp_path / "private"


@pytest.fixture
def spec(real):
    var = real.with_name("var")
    return SandboxSpec(var / "tree", var / "checkout", var, {}, [var / "tool"], [var / "secret"])


def rules(spec, start):
    profile = next(word for word in Seatbelt().confine(["true"], spec).argv if "(version" in word)
    assert profile.count("(") == profile.count(")")
    return "".join(line for line in profile.splitlines() if line.startswith(start))


@pytest.mark.parametrize(
    ("rule", "names"),
    [
        ("(allow file-write*", {"tree", "tmp", "home"}),
        ("(allow file-read-data", {"tree", "tmp", "home", "tool"}),
        ("(deny file-read-data", {"checkout", "secret"}),
        ("(allow network-outbound (remote unix-socket", {"tree", "tmp", "home"}),
    ],
)
def test_each_rule_names_its_folders_by_their_real_paths(spec, real, rule, names):
    every = ("tree", "tmp", "home", "tool", "checkout", "secret")
    assert {name for name in every if f'"{real / name}"' in rules(spec, rule)} == names


def test_a_link_in_place_of_a_writable_folder_opens_nothing(spec, real):
    spec.temp.symlink_to(real / "secret")
    assert "secret" not in rules(spec, "(allow").replace(str(real), "")


def test_only_a_commands_own_terminals_and_sockets_are_open(spec):
    assert "/dev/ptmx" in rules(spec, "(allow file-write*")
    assert "/dev/ttys" in rules(spec, "(deny file-read-data")
    assert (
        rules(spec, "(allow").count("/dev/ttys") == rules(spec, "(allow").count("sandbox.pty") == 1
    )
    assert rules(spec, "(deny network-outbound)")
    assert not rules(replace(spec, network=True), "(deny network")


def test_xcodes_shims_get_the_chosen_app_and_a_cache_of_their_own(spec, real):
    (developer := real / "Xcode-beta.app/Contents/Developer").mkdir(parents=True)
    assert real / "Xcode-beta.app" in toolchains.readable({"DEVELOPER_DIR": str(developer)})
    assert Seatbelt().confine(["true"], spec).env["xcrun_db"] == str(spec.temp / "xcrun_db")
