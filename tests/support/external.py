"""Cards for the scripted ACP agent."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.project import Scratch

SCRIPTED_AGENT = Path(__file__).with_name("scripted_agent.py")


@dataclass
class ScriptedAgent:
    project: Scratch
    # The FLEET_HOME folders where its home may lie are somewhere under this one.
    world: Path
    scripts: dict = field(default_factory=dict)

    @property
    def file(self):
        return self.project.root.with_name("scripts.json")

    def table(self, *flags):
        argv = [sys.executable, "-S", str(SCRIPTED_AGENT), str(self.file), *flags]
        return f"[agents.guest]\nacp = {json.dumps(argv)}\n"

    def add(self, card_id, *prompts, options=()):
        self.scripts[card_id] = prompts
        self.file.write_text(json.dumps(self.scripts))
        self.project.fleet("add", card_id, "--id", card_id, "--agent", "guest", *options)

    def prompts(self, card_id):
        (notes,) = self.world.rglob(f"guests/{card_id}-*/prompts.json")
        return json.loads(notes.read_text())
