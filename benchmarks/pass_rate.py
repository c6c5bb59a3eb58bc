"""How many of a dozen small cards a real model lands, with every tool on offer and with few."""

import argparse
import json
import shlex
import statistics
import time
import tomllib
from collections import Counter
from pathlib import Path

from scratch import repository

SUITE = tomllib.loads(Path(__file__).with_name("small_cards.toml").read_text("utf-8"))
MENUS = {"all": ["*"], "few": ["read", "write"]}
SETTINGS = """
jobs = 12
[models.default]
base_url = {url}
tools = {tools}
profile = "small"
tool_choice = "required"
temperature = 0
max_tokens = 250
[limits]
turns = 8
"""


def trial(url: str, toolset: str, logs: Path | None) -> None:
    settings = SETTINGS.format(url=json.dumps(url), tools=json.dumps(MENUS[toolset]))
    with repository({**SUITE["files"], "fleet.toml": settings}) as project:
        for card in SUITE["cards"]:
            verify = f'python3 -c "{card["check"]}"'
            options = ["--id", card["id"], "--body", card.get("body", ""), "--verify", verify]
            project.fleet("add", card["title"], *options)
        began = time.monotonic()
        events = project.events("run")
        seconds = time.monotonic() - began
        if logs:
            logs.mkdir(parents=True, exist_ok=True)
            for card in SUITE["cards"]:
                (logs / f"{toolset}-{card['id']}.txt").write_text(project.fleet("log", card["id"]))
    landed = events[-1]["landed"]
    turns = Counter(event["card"] for event in events if event["type"] == "reply")
    print(f"Tools: {shlex.join(MENUS[toolset])}")
    for card in SUITE["cards"]:
        verdict = "landed" if card["id"] in landed else "-"
        print(f"  {card['kind']:<5}{card['id']:<12}{verdict:<8}{turns[card['id']]} turns")
    typical = statistics.mean(turns[card] for card in landed) if landed else 0
    print(
        f"  {len(landed)} of {len(SUITE['cards'])} landed, in {typical:.1f} turns each; "
        f"{turns.total()} turns and {seconds:.0f} s in all",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="an OpenAI-compatible API, such as http://127.0.0.1:8000/v1")
    parser.add_argument("--tools", choices=MENUS, action="append", help="by default, both")
    parser.add_argument("--logs", type=Path, help="a folder to save each card's log in")
    arguments = parser.parse_args()
    for toolset in arguments.tools or MENUS:
        trial(arguments.url, toolset, arguments.logs)


if __name__ == "__main__":
    main()
