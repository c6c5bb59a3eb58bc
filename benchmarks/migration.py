"""A migration with `--each`: the commands that it takes, how its cost grows, and its cache hits.

The project is 2,000 of Ray's source files, which are read and never run. A scripted model puts a
licence line at the top of each, and gets it wrong until it has heard the one correction. Times are
CPU time, children included.
"""

import argparse
import json
import random
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

from scratch import FLEET, Cost, Scratch, repository

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.scripted_server import ScriptedServer, Step, finish, write

FILES, MAX_FILE_BYTES = 2000, 20_000
COMMANDS_TARGET, GROWTH_TARGET, HITS_TARGET = 5, 12, 0.9
TITLE = "Add a licence line to {item}"
WRONG, RIGHT = "# Licence: Apache 2\n", "# SPDX-License-Identifier: Apache-2.0\n"
CORRECTION = "Write it as an SPDX identifier, in every file."
# With `--vllm`: one follower that finds the cache cold, and those that are measured.
FOLLOWERS = 9
# Two requests, as the scripted model counts them.
TOKENS_FOR_A_CARD = 100


def source_files() -> dict[str, str]:
    """The same files in the same random order each time, so that any first part is a sample."""
    found = sorted(each for each in distribution("ray").files or () if each.suffix == ".py")
    texts = {
        str(each): each.read_text("utf-8") for each in found if "test" not in str(each).lower()
    }
    usable = [path for path, text in texts.items() if 0 < len(text) < MAX_FILE_BYTES]
    return {path: texts[path] for path in random.Random(0).sample(usable, FILES)}


def script_for(path: str, text: str) -> list[Any]:
    def step(request: Mapping[str, Any]) -> Step:
        messages = request["messages"]
        line = RIGHT if any(CORRECTION in str(each["content"]) for each in messages) else WRONG
        is_written = any(line.strip() in str(each.get("tool_calls")) for each in messages)
        chosen: Step = finish() if is_written else write(path, line + text)
        return chosen

    return [step]


@contextmanager
def scripted(files: Mapping[str, str]) -> Iterator[Scratch]:
    server = ScriptedServer()
    server.scripts = {TITLE.format(item=path): script_for(path, files[path]) for path in files}
    with repository(
        {**files, "fleet.toml": f'models.default.base_url = "{server.url}"'}
    ) as project:
        yield project
    server.stop()


def correct_the_pilot(project: Scratch, items: Sequence[str]) -> tuple[list[Cost], list[str]]:
    """Add the group, run its pilot and reject it. Returns the costs, and the group's ids."""
    (listing := project.root.with_name("items")).write_text("\n".join(items), "utf-8")
    options = ("--verify", "head -1 {item} | grep -q Apache", "--touches", "{item}")
    costs = [project.cost(*FLEET, "add", TITLE, "--each-line", str(listing), *options)]
    ids = [card["id"] for card in project.cards()]
    costs.append(project.cost(*FLEET, "run", ids[0]))
    costs.append(project.cost(*FLEET, "reject", ids[0], "-m", CORRECTION, "--yes"))
    return costs, ids


@dataclass(frozen=True)
class Migration:
    costs: list[Cost]
    # What all the items would take: the last run and the delivery are scaled up if they did a part.
    cpu_seconds: float


def migrate(files: Mapping[str, str], size: int, stop_after: int | None = None) -> Migration:
    """All `size` cards are added. With `stop_after`, a budget ends the run after about so many."""
    items = list(files)[:size]
    with scripted(files) as project:
        first, _ = correct_the_pilot(project, items)
        if stop_after:
            config = project.root / "fleet.toml"
            budget = f"\nbudget.tokens = {stop_after * TOKENS_FOR_A_CARD}"
            config.write_text(config.read_text("utf-8") + budget, "utf-8")
        try:
            run = project.cost(*FLEET, "run", exit_code=4 if stop_after else 0)
        except CalledProcessError:
            sys.exit(project.fleet("status"))
        rest = [run, project.cost(*FLEET, "deliver")]
        lines = Counter(
            (project.root / path).read_text("utf-8").partition("\n")[0] for path in items
        )
    right, costs = lines[RIGHT.strip()], [*first, *rest]
    each = ", ".join(f"{cost.cpu_seconds:.1f}" for cost in costs)
    print(f"{size:,} cards: {right:,} files delivered by {len(costs)} commands, in {each} s")
    if lines[WRONG.strip()] or (right < size and not stop_after):
        sys.exit("Not every file is right.")
    fixed, scaled = (sum(cost.cpu_seconds for cost in some) for some in (first, rest))
    return Migration(costs, fixed + scaled * size / right)


def growth(files: Mapping[str, str], size: int, *, is_whole: bool) -> bool:
    small, large = migrate(files, size), migrate(files, 10 * size, None if is_whole else size)
    memory = [max(cost.peak_megabytes for cost in each.costs) for each in (small, large)]
    time = "s of CPU" if is_whole else "s of CPU, projected"
    figures = {time: [small.cpu_seconds, large.cpu_seconds], "MB": memory}
    for unit, (before, after) in figures.items():
        print(f"From {before:,.0f} to {after:,.0f} {unit}: {after / before:.1f} times")
    is_linear = all(after <= GROWTH_TARGET * before for before, after in figures.values())
    return is_linear and len(small.costs) <= COMMANDS_TARGET


def cache_hits(files: Mapping[str, str], url: str) -> bool:
    """The scripted model does the pilot. The server then gets each follower's first request."""
    with scripted(files) as project:
        _, (pilot, *followers) = correct_the_pilot(project, list(files)[: FOLLOWERS + 1])
        project.fleet("run", pilot)
        settings = f'limits.turns = 1\n[models.default]\nbase_url = "{url}"\nmax_tokens = 256\n'
        (project.root / "fleet.toml").write_text(settings, "utf-8")
        usages = []
        for card_id in followers:
            events = project.events("run", card_id)
            usages.append(next(each["usage"] for each in events if each["type"] == "reply"))
            print(card_id, json.dumps(usages[-1]), flush=True)
            project.fleet(
                "cancel", card_id
            )  # or its failure would count towards stopping the group
    cached, total = (sum(u[key] for u in usages[1:]) for key in ("cached_tokens", "prompt_tokens"))
    print(f"After the first follower, {cached / total:.1%} of {total:,} tokens were cache hits")
    return bool(cached / total >= HITS_TARGET)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=200, help="compared with ten times as many")
    parser.add_argument("--whole", action="store_true", help="run all of those, and not a tenth")
    parser.add_argument("--vllm", metavar="URL", help="only measure the cache hits on this server")
    options, files = parser.parse_args(), source_files()
    if options.vllm:
        return int(not cache_hits(files, options.vllm))
    return int(not growth(files, options.items, is_whole=options.whole))


if __name__ == "__main__":
    sys.exit(main())
