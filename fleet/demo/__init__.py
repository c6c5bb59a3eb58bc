"""`fleet demo`: a real run on a scratch project. Only the model's replies may be canned."""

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
_ON_YOUR_OWN = """\
To start on your own repository, go there and name an OpenAI-compatible model server:
  export FLEET_BASE_URL=http://127.0.0.1:8000/v1
  fleet init
  fleet add "What to do"
  fleet run
  fleet land"""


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
    def on(cls, fleet: Fleet, seconds_a_reply: float = 0) -> Self:
        if os.environ.get("FLEET_BASE_URL"):
            return cls(fleet, fleet.config(), None)
        return cls(
            fleet, _replay_config(fleet), ReplayModel(_data("recording.toml"), seconds_a_reply)
        )

    @property
    def introduction(self) -> str:
        if self.replay_model:
            who = (
                "No model server is named, so the agents' replies are replayed from a "
                "model-written recording. Git, the MCP tools and the checks are real. "
                "Set FLEET_BASE_URL to have a model do the work."
            )
        else:
            who = f"The model at {os.environ['FLEET_BASE_URL']} does the work."
        return f"A fleet is to build cronwhen, which says what a cron line means.\n{who}"

    async def run(self, observer: running.Observer) -> RunReport:
        options = running.RunOptions(replay_model=self.replay_model)
        return await running.run(self.fleet, self.config, observer, options)

    async def farewell(self, outcome: RunReport) -> str:
        folder = shlex.quote(str(self.fleet.project.checkout))
        lines = []
        if outcome.exit_code is Exit.DONE:
            lines += [f"$ {_python()} {_EXAMPLE}", await self._try_it(), ""]
        lines += ["What landed is on main in the scratch project:", f"  cd {folder}"]
        lines += ["  git log --oneline", "  fleet log schedule", "", _ON_YOUR_OWN]
        return "\n".join(lines)

    async def _try_it(self) -> str:
        return await running.output_on_base(self.fleet, self.config, f"{_python()} {_EXAMPLE}")


def _python() -> str:
    return "python3" if shutil.which("python3") else shlex.quote(sys.executable)


def _data(name: str) -> dict[str, Any]:
    text = resources.files("fleet.demo").joinpath(name).read_text("utf-8")
    return tomllib.loads(text.replace("{python}", _python()))


def _replay_config(fleet: Fleet) -> Config:
    """The user's own settings are left out: the recording fits only the defaults."""
    config = Config.model_validate(
        tomllib.loads((fleet.project.checkout / "fleet.toml").read_text())
    )
    try:
        best_sandbox(fleet.project.checkout)
    except EnvironmentProblem:
        return config.without_sandbox()
    return config


async def _scratch_repository(files: dict[str, str]) -> Path:
    check_version()
    (demos := fleet_home() / "demos").mkdir(parents=True, exist_ok=True)
    root = Path(tempfile.mkdtemp(prefix="cronwhen-", dir=demos))
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text, "utf-8")
    git = Git(root, settings={"user.name": "fleet", "user.email": "fleet@localhost"})
    await git("init", "-q", "-b", "main")
    await git("config", "commit.gpgSign", "false")
    await git("add", "-A")
    await git("commit", "-q", "-m", "Say in tests what cronwhen is to do")
    return root
