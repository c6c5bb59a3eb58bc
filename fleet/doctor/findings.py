"""What `fleet doctor` reports."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "warning", "problem"]


@dataclass(frozen=True, slots=True)
class Finding:
    topic: str
    level: Level
    text: str
