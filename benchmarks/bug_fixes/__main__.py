"""Gives one agent a dozen small bugs to fix, with default settings, and counts the tokens computed.

Each task's result is saved in OUT/NAME as it ends, and a second start goes on from there. The table
compares every NAME in OUT, on the tasks that all of them have done.
"""

import argparse
import asyncio
import json
from contextlib import AsyncExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.bug_fixes.agents import Fleet, MiniSweAgent
from benchmarks.bug_fixes.meter import Meter, Reading
from benchmarks.bug_fixes.suite import FILES, TASKS, Task
from benchmarks.chat_proxy import chat_proxy
from benchmarks.scheduling import server
from benchmarks.scratch import repository


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("url", help="the address of llama.cpp's server")
    add("name", help="what to call this agent in the table")
    add("--out", type=Path, required=True, help="a folder for results and conversations")
    add("--budget", type=int, default=1500, help="the most completion tokens for a task")
    add("--tasks", nargs="+", choices=TASKS, default=TASKS, metavar="ID", help="only these")
    add("--mini", metavar="PYTHON", help="run mini-swe-agent, which this Python has")
    return parser.parse_args()


async def _result(agent: Fleet | MiniSweAgent, task: Task, meter: Meter) -> dict[str, Any]:
    meter.reading = reading = Reading()
    async with agent.attempt(task, reading.over_budget) as attempt:
        return {
            "solved": task.is_solved_in(attempt.folder),
            "stopped": reading.over_budget.is_set(),
            "requests": len(reading.exchanges),
            "uncached": reading.uncached,
            "completion": reading.completion,
            "log": attempt.log,
            "exchanges": [*map(asdict, reading.exchanges)],
        }


def _table(out: Path) -> str:
    results = {
        folder.name: {file.stem: json.loads(file.read_bytes()) for file in folder.glob("*.json")}
        for folder in sorted(out.iterdir())
        if folder.is_dir()
    }
    common = set.intersection(*map(set, results.values()))
    keys = ("solved", "stopped", "requests", "uncached", "completion")
    heads = [f"Agent, on {len(common)} tasks", *map(str.title, keys), "Computed"]
    rows = [f"| {' | '.join(heads)} |", "|---" * len(heads) + "|"]
    for name, by_task in results.items():
        totals = [sum(by_task[task][key] for task in common) for key in keys]
        figures = " | ".join(f"{each:,}" for each in (*totals, sum(totals[-2:])))
        rows.append(f"| {name} | {figures} |")
    return "\n".join(rows)


async def main(given: argparse.Namespace) -> None:
    folder = given.out / given.name
    folder.mkdir(parents=True, exist_ok=True)
    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(server.connect(given.url))
        meter = Meter(http, given.budget)
        port = await stack.enter_async_context(chat_proxy(http, meter.chat))
        agent = (
            MiniSweAgent(given.mini, await server.model_name(http), port)
            if given.mini
            else Fleet(stack.enter_context(repository(FILES)), port)
        )
        for name in given.tasks:
            if not (saved := folder / f"{name}.json").exists():
                result = await _result(agent, TASKS[name], meter)
                saved.write_text(json.dumps(result, indent=1), "utf-8")
                print(name, "solved" if result["solved"] else "not solved", flush=True)
    print(_table(given.out))


if __name__ == "__main__":
    asyncio.run(main(_arguments()))
