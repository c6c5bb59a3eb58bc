"""Gives one agent a dozen small bugs to fix, with default settings, and counts the tokens computed.

Each task's result is saved in OUT/NAME as it ends, and a second start goes on from there. The table
compares every NAME in OUT, on the tasks that all of them have done.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

import httpx

from benchmarks.bug_fixes import agents
from benchmarks.bug_fixes.meter import Meter
from benchmarks.chat_proxy import chat_proxy
from benchmarks.scheduling import server
from benchmarks.scratch import repository

_HERE = Path(__file__).resolve().parent
SUITE = tomllib.loads((_HERE / "tasks.toml").read_text("utf-8"))
_JUDGE_SECONDS = 60


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("url", help="an OpenAI-compatible API that reports cached tokens")
    add("name", help="what to call this agent in the table")
    add("--out", type=Path, required=True, help="a folder for results and conversations")
    add("--turns", type=int, default=6, help="the most turns for a task")
    add("--reply-tokens", type=int, default=512, help="the most tokens in a reply")
    agent = parser.add_mutually_exclusive_group().add_argument
    agent("--fleet", type=Path, default=_HERE.parents[1], help="another checkout of fleet")
    agent("--mini", metavar="PYTHON", help="run mini-swe-agent, which this Python has")
    return parser.parse_args()


async def _attempt(
    http: httpx.AsyncClient, task: dict[str, str], given: argparse.Namespace
) -> dict[str, Any]:
    meter, model = Meter(http, given.reply_tokens), await server.model_name(http)
    check = f'python3 -c "{task["check"]}"'
    with repository(SUITE["files"]) as project:
        async with chat_proxy(http, meter.chat) as port:
            job = agents.Job(project, task["title"], check, given.turns, model, port)
            if given.mini:
                log = await agents.mini_swe_agent(job, given.mini)
            else:
                log = await agents.fleet(job, given.fleet.resolve())
        solved = all(_passes(task[code], project.root) for code in ("check", "judge"))
    return {
        "solved": solved,
        "requests": len(meter.exchanges),
        "uncached": meter.prompt - meter.cached,
        "completion": meter.completion,
        "log": log,
        "exchanges": meter.exchanges,
    }


def _passes(code: str, root: Path) -> bool:
    argv = [sys.executable, "-c", code]
    try:
        done = subprocess.run(argv, cwd=root, capture_output=True, timeout=_JUDGE_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def _table(out: Path) -> str:
    results = {
        folder.name: {file.stem: json.loads(file.read_bytes()) for file in folder.glob("*.json")}
        for folder in sorted(out.iterdir())
        if folder.is_dir()
    }
    common = set.intersection(*map(set, results.values()))
    rows = [f"| Agent | Solved, of {len(common)} | Requests | Uncached | Completion | Computed |"]
    rows.append("|---" * 6 + "|")
    for name, by_task in results.items():
        keys = ("solved", "requests", "uncached", "completion")
        totals = [sum(by_task[task][key] for task in common) for key in keys]
        figures = " | ".join(f"{each:,}" for each in (*totals, sum(totals[2:])))
        rows.append(f"| {name} | {figures} |")
    return "\n".join(rows)


async def main(given: argparse.Namespace) -> None:
    folder = given.out / given.name
    folder.mkdir(parents=True, exist_ok=True)
    async with server.connect(given.url) as http:
        for task in SUITE["tasks"]:
            if not (saved := folder / f"{task['id']}.json").exists():
                result = await _attempt(http, task, given)
                saved.write_text(json.dumps(result, indent=1), "utf-8")
                print(task["id"], "solved" if result["solved"] else "not solved", flush=True)
    print(_table(given.out))


if __name__ == "__main__":
    asyncio.run(main(_arguments()))
