"""How well a group's cards are sorted into alike and odd, and how its review grows with its size.

A script makes each migration in 30 of Ray's source files, which are read and never run. In every
third follower it also makes a mistake. The mistakes are model-written. The diffs are git's.
"""

import asyncio
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import count

from scratch import repository

from board.cards import Branch, Card, Landing, Spec, Work
from board.events import CardFoundLanded
from board.evidence import Evidence, Grade
from board.shapes import Shape, differences
from fleet.api import Fleet
from fleet.gates.shape import shape_of
from fleet.git.blobs import with_files

FILES, GROWTH_TARGET = 30, 12
HEADER = "# SPDX-License-Identifier: Apache-2.0\n"
# Each is a pattern and its replacement.
MIGRATIONS = {
    "add a header": (r"\A", HEADER),
    "rename a call": (r"logger\.warning\(", "logger.warn("),
    "replace a factory": (r"logging\.getLogger\(", "structlog.get_logger("),
    "header and import": (r"(?s)\A(.*?^)import logging$", HEADER + r"\1from ray import logging"),
    "Optional[X] to X | None": (r"Optional\[(\w+)\]", r"\1 | None"),
}
Files = dict[str, str]


def mistakes(path: str, old: str, pattern: str, new: str) -> Iterator[tuple[str, Files]]:
    def changed(text: str, replacement: str = new, times: int = 0) -> str:
        return re.sub(pattern, replacement, text, count=times, flags=re.MULTILINE)

    right = changed(old)
    yield "one place only", {path: changed(old, times=1)}
    yield "no header", {path: right.removeprefix(HEADER)}
    yield "header at the end", {path: right.removeprefix(HEADER) + HEADER * (HEADER in new)}
    yield "a typo", {path: changed(old, re.sub(r"([a-z])([^a-z]*)\Z", r"\1\1\2", new))}
    yield "a stray edit", {path: right.replace(" == ", " != ", 1)}
    yield "a lost line", {path: re.sub(r"\n +return .*", "", right, count=1)}
    yield "another file", {path: right, "NOTES.md": "Done.\n"}
    yield "cut short", {path: right[: len(right) // 2]}
    yield "no change", {path: old}


async def sort(fleet: Fleet, files: Files, pattern: str, new: str) -> tuple[Counter[str], Shape]:
    repo, tally = fleet.project.repository, Counter[str]()
    base = await repo.git("rev-parse", "HEAD")

    async def shape(path: str, changes: Files) -> Shape:
        tree = await with_files(repo, base, {name: text.encode() for name, text in changes.items()})
        work = Work(base, await repo.commit(tree, [base], "Migrate"))
        found = await shape_of(repo, Card("a", Spec("a"), item=path), work)
        assert found
        return found

    rights = {path: re.sub(pattern, new, text, flags=re.MULTILINE) for path, text in files.items()}
    first, *others = files
    pilot, turns = await shape(first, {first: rights[first]}), count()
    for number, path in enumerate(others):
        name, changes = "right", {path: rights[path]}
        if number % 3 == 0:
            wrong = [
                each for each in mistakes(path, files[path], pattern, new) if each[1] != changes
            ]
            name, changes = wrong[next(turns) % len(wrong)]
        odd = differences(await shape(path, changes), pilot)
        tally[f"{'right' if name == 'right' else 'wrong'} and {'odd' if odd else 'alike'}"] += 1
        if bool(odd) == (name == "right"):
            print(f"  {path} ({name}): {'; '.join(odd) or 'alike'}")
    return tally, pilot


async def review(fleet: Fleet, shape: Shape, size: int) -> list[float]:
    """The CPU seconds to show and to approve a group whose landings were only recorded."""
    branch = Branch(evidence=Evidence(Grade.PASSED, shape=shape))
    cards = await fleet.add_each(Spec("Port {item}", group="port"), [f"m{n}" for n in range(size)])
    async with fleet.store.write() as tx:
        for card in cards:
            landing = Landing(commit=shape.head, needs_approval=True, approved=card.is_pilot)
            await tx.move(card, CardFoundLanded, branch=branch, landing=landing)
    start = time.process_time()
    assert len((await fleet.groups())["port"].alike) == size - 1
    shown = time.process_time()
    assert len(await fleet.approve_alike("port")) == size - 1
    return [shown - start, time.process_time() - shown]


async def main() -> int:
    found = sorted(each for each in distribution("ray").files or () if each.suffix == ".py")
    texts = {str(each): each.read_text("utf-8") for each in found if "test" not in str(each)}
    total, pilots, seconds = Counter[str](), [], []
    for name, (pattern, new) in MIGRATIONS.items():
        paths = [path for path, text in texts.items() if text and re.search(pattern, text, re.M)]
        files = {path: texts[path] for path in random.Random(2).sample(paths, FILES)}
        with repository(files) as project:
            async with Fleet.open(project.root) as fleet:
                tally, pilot = await sort(fleet, files, pattern, new)
        print(f"{name}: {dict(sorted(tally.items()))}")
        total += tally
        pilots.append(pilot)
    print(f"In all: {dict(sorted(total.items()))}")
    for size in (200, 2000):
        with repository({"README.md": ""}) as project:
            async with Fleet.open(project.root) as fleet:
                seconds.append(await review(fleet, pilots[0], size))
        print(f"{size:,} cards: {seconds[-1][0]:.2f} s to show, {seconds[-1][1]:.2f} s to approve")
    return int(bool(total["wrong and alike"]) or sum(seconds[1]) > GROWTH_TARGET * sum(seconds[0]))


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
