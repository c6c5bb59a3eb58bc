"""`fleet demo`: a real run on a scratch project. Only the model's replies may be recorded."""

import os
import shlex
import shutil
import sys
import tempfile
import tomllib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, Self

from board.cards import Spec
from board.errors import EnvironmentProblem
from fleet.api import Fleet, running
from fleet.config.schema import Config
from fleet.exit_codes import Exit
from fleet.git.command import Git, check_version
from fleet.project import fleet_home
from fleet.reports.run_report import RunReport
from mcp_servers.sandbox.selection import best_sandbox
from subagents.replay import ReplayModel

_EXAMPLE = '-m cronwhen "30 9 * * mon-fri"'
_NEXT_STEPS = """\
To start on your own repository, go there and name an OpenAI-compatible model server:
  export FLEET_BASE_URL=http://127.0.0.1:8000/v1
  fleet init
  fleet add "What to do"
  fleet run
  fleet deliver"""


@dataclass(frozen=True)
class Demo:
    fleet: Fleet
    config: Config
    replay_model: ReplayModel | None

    @classmethod
    @asynccontextmanager
    async def create(cls) -> AsyncIterator[Self]:
        project = _data("project.toml")
        async with Fleet.open(await _scratch_repository(project["files"])) as fleet:
            for card in project["cards"]:
                spec = Spec(card["title"], card["body"], tuple(card["after"]), (card["verify"],))
                await fleet.add(spec, card["id"])
            yield cls.on(fleet)

    @classmethod
    def on(cls, fleet: Fleet, seconds_per_reply: float = 0) -> Self:
        if os.environ.get("FLEET_BASE_URL"):
            return cls(fleet, fleet.config(), None)
        return cls(
            fleet, _replay_config(fleet), ReplayModel(_data("recording.toml"), seconds_per_reply)
        )

    @property
    def introduction(self) -> str:
        if self.replay_model:
            source = (
                "No model server is set, so the agents' replies are replayed from a "
                "model-written recording. Git, the MCP tools and the checks are real. "
                "Set FLEET_BASE_URL to have a model do the work."
            )
        else:
            source = f"The model at {os.environ['FLEET_BASE_URL']} does the work."
        return f"The agents will build cronwhen, a tool that explains a cron line.\n{source}"

    async def run(self, observer: running.Observer) -> RunReport:
        options = running.RunOptions(replay_model=self.replay_model)
        return await running.run(self.fleet, self.config, observer, options)

    async def closing_text(self, report: RunReport) -> str:
        folder = shlex.quote(str(self.fleet.project.checkout))
        lines = []
        if report.exit_code is Exit.DONE:
            lines += [f"$ {_python()} {_EXAMPLE}", await self._run_example(), ""]
        lines += ["The work is on main in the scratch project:", f"  cd {folder}"]
        lines += ["  git log --oneline", "  fleet log schedule", "", _NEXT_STEPS]
        return "\n".join(lines)

    async def _run_example(self) -> str:
        command = f"{_python()} {_EXAMPLE}"
        return (await running.check_commit(self.fleet, self.config, "HEAD", command)).output


def _python() -> str:
    return "python3" if shutil.which("python3") else shlex.quote(sys.executable)


def _data(name: str) -> dict[str, Any]:
    text = resources.files("fleet.demo").joinpath(name).read_text("utf-8")
    return tomllib.loads(text.replace("{python}", _python()))


def _replay_config(fleet: Fleet) -> Config:
    """Ignore the user's own settings, since the recording fits only the defaults."""
    settings = tomllib.loads((fleet.project.checkout / "fleet.toml").read_text())
    # On a busy machine, a card that started early would need replies that were never recorded.
    config = Config.model_validate(settings | {"start_early": False})
    try:
        best_sandbox(fleet.project.checkout)
    except EnvironmentProblem:
        return config.without_sandbox()
    return config


async def _scratch_repository(files: dict[str, str]) -> Path:
    check_version()
    (demos := fleet_home() / "demos").mkdir(parents=True, exist_ok=True)
    root = Path(tempfile.mkdtemp(prefix="", dir=demos)) / "cronwhen"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")
    git = Git(root, settings={"user.name": "fleet", "user.email": "fleet@localhost"})
    await git("init", "-q", "-b", "main")
    await git("config", "commit.gpgSign", "false")
    await git("add", "-A")
    await git("commit", "-q", "-m", "Describe cronwhen in tests")
    return root
