"""Writes the fleet.toml that `fleet init` creates."""

import json
from importlib import resources
from pathlib import Path
from string import Template

from board.errors import Refused
from fleet.config.detection import Detected, detect
from fleet.config.files import FILE_NAME


def write_starter(checkout: Path) -> Detected:
    path = checkout / FILE_NAME
    if path.exists():
        raise Refused(f"{path} already exists.", "Edit it, or remove it to start afresh.")
    found = detect(checkout)
    template = Template(resources.files("fleet.config").joinpath("starter.toml").read_text("utf-8"))
    text = template.substitute(
        verify=_line("verify", found.verify, example="make test"),
        setup=_line("setup", found.setup, example="npm install"),
    )
    path.write_text(text, "utf-8")
    return found


def _line(key: str, commands: list[str], example: str) -> str:
    return f"{key} = {json.dumps(commands)}" if commands else f'# {key} = ["{example}"]'
