"""action.yml and its example as GitHub would read them, and the script that installs fleet."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.ci.runners import ACTION, ROOT, stubs
from tests.forges.gitea import installed

EXAMPLE = (ROOT / "examples/ci/github.yml").read_text()


def test_the_example_is_short_and_is_the_one_in_the_manual():
    assert len(EXAMPLE.splitlines()) <= 15 and EXAMPLE in (ROOT / "docs/ci.md").read_text()


def test_no_script_holds_an_expression():
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


@pytest.mark.skipif(not installed("actionlint"), reason="run scripts/install-forges")
def test_the_action_and_the_example_pass_actionlint(tmp_path):
    """It reads only an action's metadata, so the steps are also given to it as a workflow."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: each["value"] for name, each in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"], "outputs": outputs}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    (folder := tmp_path / ".github/workflows").mkdir(parents=True)
    (folder / "steps.yml").write_text(yaml.safe_dump(steps, sort_keys=False))
    (folder / "example.yml").write_text(EXAMPLE.replace("OWNER/fleet@main", "./"))
    shutil.copy(ROOT / "action.yml", tmp_path)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run([installed("actionlint")], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("bwrap", "as_root", "warns"),
    [
        ("true", [], False),
        ('grep -qs apparmor "$COMMAND_LOG"', ["sudo -n apparmor_parser --replace"], False),
        ("false", ["sudo -n apparmor_parser --replace"], True),
    ],
)
def test_install_asks_apparmor_only_if_it_must(tmp_path, bwrap, as_root, warns):
    env = stubs(tmp_path, bwrap=bwrap, id="echo 1001")
    script = [ROOT / "scripts/ci-install", tmp_path / "venv"]
    done = subprocess.run(script, env=env, capture_output=True, text=True, check=True)
    *before, pip = Path(env["COMMAND_LOG"]).read_text().splitlines()
    assert (before, "Landlock" in done.stderr) == (as_root, warns)
    assert f" {ROOT}[" in pip
