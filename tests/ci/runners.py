"""Stand-ins for the runners of GitHub and GitLab, which follow action.yml and gitlab.yml.

The scripts are the real ones. Actions of others are skipped, and nothing is installed: the new
environment's Python is this one, and commands that need root are only written to a log.
"""

import os
import re
import shlex
import shutil
import string
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.project import Scratch
from tests.support.remote import BASE

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
GITLAB_JOB = yaml.safe_load((ROOT / "examples/ci/gitlab.yml").read_text())["fleet"]
EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")

_PYTHON = f"""case "$1 $2" in
  "-m venv") mkdir -p "$3/bin" && cp "$0" "$3/bin/python" ;;
  "-m pip") echo "$*" >> "$COMMAND_LOG" ;;
  *) exec {shlex.quote(sys.executable)} "$@" ;;
esac"""
_LOGGED = 'echo "${0##*/} $*" >> "$COMMAND_LOG"'


def stubs(folder, **scripts):
    """The variables under which ci-install changes nothing on this machine."""
    usual = {"python3": _PYTHON} | dict.fromkeys(("sudo", "apt-get", "apparmor_parser"), _LOGGED)
    (folder / "bin").mkdir(parents=True)
    for name, script in (usual | scripts).items():
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bin" / name).chmod(0o755)
    return {
        "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHON": str(folder / "bin/python3"),
        "COMMAND_LOG": str(folder / "commands"),
    }


class Job:
    """One job, in a fresh clone. Once it has run, it has `code`, `outputs` and `reports`."""

    def __init__(self, team):
        self.site, self.clone = team.site, team.clone("author")
        (self.clone.root / "fleet.toml").unlink()  # the job alone says which forge this is
        self.temp = self.clone.root.with_suffix(".temp")
        self.env = os.environ | stubs(self.temp) | {"CI": "true"}
        del self.env["FORGE_LOGIN"]
        self.process = None

    @property
    def log(self):
        return (self.temp / "log").read_text()

    def shell(self, script, env):
        """Waits only for the shell, and not for what a killed one leaves behind."""
        argv = ["bash", "-eo", "pipefail", "-c", script]
        with (self.temp / "log").open("a") as log:
            self.process = subprocess.Popen(
                argv, cwd=self.clone.root, env=self.env | env, stdout=log, stderr=log
            )
        return self.process.wait()

    def run(self, **inputs):
        self.clone.server.requests.clear()
        return getattr(self, f"_on_{self.site.kind}")(inputs)

    def _on_github(self, inputs):
        known = {
            "github.token": self.site.tokens["author"],
            "github.server_url": self.site.url,
            "steps.python.outputs.python-path": self.env["PYTHON"],
        }

        def filled(text):
            return EXPRESSION.sub(lambda found: known.get(found[1], ""), text)

        for name, declared in ACTION["inputs"].items():
            known[f"inputs.{name}"] = inputs.pop(name, filled(declared.get("default", "")))
        assert not inputs
        self.code, output, summary = 0, self.temp / "output", self.temp / "summary"
        self.env |= {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_TEMP": str(self.temp),
        }
        for step in ACTION["runs"]["steps"]:
            known |= {"always()": True, "success()": not self.code}
            if "run" in step and all(map(known.get, step.get("if", "success()").split(" && "))):
                output.write_text("")
                code = self.shell(step["run"], {k: filled(v) for k, v in step["env"].items()})
                self.code = self.code or code
                for name, value in _pairs(output).items():
                    known[f"steps.{step['id']}.outputs.{name}"] = value
        self.outputs = {name: filled(each["value"]) for name, each in ACTION["outputs"].items()}
        self.reports, self.summary = Path(self.outputs["reports"]), summary.read_text()
        return self

    def _on_gitlab(self, inputs):
        source = Scratch(self.temp / "source", None).create()
        shutil.copytree(ROOT / "scripts", source.root / "scripts")
        source.git("add", "scripts")
        source.git("commit", "-qm", "Scripts")
        self.clone.git("switch", "-q", "--detach")
        self.clone.git("branch", "-qD", BASE)
        env = {"CI_COMMIT_BRANCH": BASE, "CI_SERVER_URL": self.site.url}
        env |= {k: string.Template(v).substitute(env) for k, v in GITLAB_JOB["variables"].items()}
        env |= {
            "FLEET_JOB": str(self.temp / "job"),
            "FLEET_SOURCE": source.root.as_uri(),
            "FLEET_FORGE_TOKEN": self.site.tokens["author"],
            "FLEET_FORGE_LABEL": inputs.pop("label", ""),
        }
        env |= {f"FLEET_{name.upper()}": value for name, value in inputs.items()}
        self.code = self.shell("\n".join(GITLAB_JOB["script"]), env)
        self.shell("\n".join(GITLAB_JOB["after_script"]), env)
        artifacts = GITLAB_JOB["artifacts"]
        given = _pairs(self.clone.root / artifacts["reports"]["dotenv"]).items()
        self.outputs = {k.removeprefix("FLEET_").lower().replace("_", "-"): v for k, v in given}
        self.reports = self.clone.root / artifacts["paths"][0]
        self.summary = (self.reports / "summary.md").read_text()
        return self


def _pairs(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines())
