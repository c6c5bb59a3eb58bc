"""`fleet doctor`.

diagnosis.py    Tries each thing that a run depends on.
models.py       Tries a model and its server.
monitoring.py   Tries the addresses for notifications, and the settings for traces.
forge.py        Tries the forge's token, and git's login.
rules.py        Lists the rules that agents get.
hook_checks.py  Offers a check for each git hook that fleet's commits skip.
"""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "warning", "problem"]


@dataclass(frozen=True, slots=True)
class Diagnosis:
    topic: str
    level: Level
    text: str
