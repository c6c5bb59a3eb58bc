"""How much a slow suite delays a board. The model is scripted, and it and the suite only sleep.

The least possible time is what the agents and the suite would need with any number of slots.
"""

import argparse
import asyncio
import itertools
import json
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scratch import FLEET, Scratch, repository
from streaming_model import StreamingModel, Turn
from targets import Verdict

from board.concurrency import in_background

_TURNS = 5
_QUICK_SECONDS = 0.2
_FLAKES_ONE_IN = 10


@dataclass(frozen=True)
class Board:
    name: str
    chain: int
    others: int
    agent_seconds: float
    suite_seconds: float
    # With a slow suite and 16 slots, the most that time ÷ the least possible may be.
    target: float
    # Two cards that each pass alone, and fail together.
    clash: tuple[int, ...] = ()


BOARDS = (
    Board("chain5", chain=5, others=6, agent_seconds=10, suite_seconds=15, target=1.4),
    Board("chain7", chain=7, others=3, agent_seconds=8, suite_seconds=24, target=1.4),
    Board("clash", 0, 16, agent_seconds=15, suite_seconds=15, target=1.67, clash=(3, 11)),
)


@dataclass(frozen=True)
class Row:
    board: Board
    suite: str
    slots: int
    parents_fail: bool
    scale: float

    @property
    def name(self) -> str:
        parents = "failing" if self.parents_fail else "sound"
        return f"{self.board.name} {self.suite} {self.slots}-slots {parents}"

    @property
    def cards(self) -> range:
        """The chain comes first."""
        return range(self.board.chain + self.board.others)

    @property
    def failing(self) -> range:
        """The parents that fail their first check: every fifth, from the second."""
        return range(1, self.board.chain - 1 if self.parents_fail else 0, 5)

    @property
    def agent_seconds(self) -> float:
        return self.board.agent_seconds * self.scale

    @property
    def suite_seconds(self) -> float:
        return _QUICK_SECONDS if self.suite == "quick" else self.board.suite_seconds * self.scale

    @property
    def least_seconds(self) -> float:
        """The agents in turn and a suite. A failure takes a suite to find, and a turn to mend."""
        agent, suite = self.agent_seconds, self.suite_seconds
        if self.board.clash:
            return agent + 2 * suite
        mended = [(card + 1) * agent + suite + agent / _TURNS for card in self.failing]
        return max([self.board.chain * agent, *mended]) + suite

    def script(self, card: int) -> list[Turn]:
        # Beside a chain, the other cards end at different times.
        is_beside = card >= self.board.chain > 0
        turns = round(_TURNS * (1 + (card - self.board.chain) / 2)) if is_beside else _TURNS
        paths = [f"card{card}/{turn}.txt" for turn in range(turns)]
        finish, mending = Turn("", "finish", {"summary": "Done."}), []
        if card in self.failing:
            paths[-1] = f"card{card}/broken"
            mending = [finish, Turn("", "bash", {"command": f"rm {paths[-1]}"})]
        writing = [Turn("", "write", {"path": path, "content": "text\n"}) for path in paths]
        # A card whose parent has changed is asked to finish again.
        return [*writing, *mending, *[finish] * 50]

    def suite_script(self, counter: Path) -> str:
        lines = [f"echo >> {shlex.quote(str(counter))}", f"sleep {self.suite_seconds}"]
        lines.append('test -z "$(find . -name broken)"')
        if self.board.clash:
            lines.append(" || ".join(f"test ! -e card{card}" for card in self.board.clash))
        if self.suite == "flaky":
            lines.append(f"test $(($(od -An -N2 -tu2 /dev/urandom) % {_FLAKES_ONE_IN})) != 0")
        return "\n".join(["set -e", *lines, ""])


@dataclass(frozen=True)
class Measured:
    seconds: float
    landed: int
    # Those that were stopped before their end count too.
    suite_runs: int
    tokens: int
    wasted_tokens: int


def measure(row: Row) -> Measured:
    config = f'verify = ["sh suite.sh"]\njobs = 16\nchecks.parallel = {row.slots}\n'
    if row.board.clash:  # no script mends the clash
        config += "limits.attempts = 0\n"
    with (
        tempfile.NamedTemporaryFile() as counter,
        repository({"suite.sh": row.suite_script(Path(counter.name))}) as project,
    ):
        (project.root / "fleet.toml").write_text(config, "utf-8")
        project.add_cards(
            [
                {
                    "id": f"card{card}",
                    "title": f"Task {card}: add files",
                    "after": [f"card{card - 1}"] if 0 < card < row.board.chain else [],
                }
                for card in row.cards
            ]
        )
        seconds = asyncio.run(_timed_run(project, row))
        total = json.loads(project.fleet("stats", "--json"))["total"]
        used, wasted = (_tokens(total.get(key, {})) for key in ("usage", "wasted_early"))
        return Measured(seconds, total["landed"], len(counter.readlines()), used, wasted)


async def _timed_run(project: Scratch, row: Row) -> float:
    scripts = [row.script(card) for card in row.cards]
    model = StreamingModel(scripts, 0.001, seconds_per_turn=row.agent_seconds / _TURNS)
    server = await asyncio.start_server(model.serve, "127.0.0.1")
    async with server, in_background(model.keep_stepping()):
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        began = time.perf_counter()
        # With no sandbox, the suite can count its own runs.
        fleet = await asyncio.create_subprocess_exec(
            *(*FLEET, "run", "--no-sandbox"),
            cwd=project.root,
            env=project.env | {"FLEET_BASE_URL": url},
            stdout=asyncio.subprocess.DEVNULL,
        )
        await fleet.wait()
        return time.perf_counter() - began


def _tokens(usage: dict[str, int | None]) -> int:
    return (usage.get("prompt_tokens") or 0) + (usage.get("completion_tokens") or 0)


def rows(words: Sequence[str], scale: float) -> Iterator[Row]:
    for each in itertools.product(BOARDS, ("quick", "slow", "flaky"), (2, 16), (False, True)):
        row = Row(*each, scale)
        if (row.failing or not row.parents_fail) and set(words) <= set(row.name.split()):
            yield row


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="only the rows whose names have these, as in: chain5 slow 16-slots"
    )
    parser.add_argument(
        "--scale",
        type=float,
        default=1,
        help="a factor on all times. Fleet treats a suite differently under 10 s, and under 3 s",
    )
    parser.add_argument("--checkout", type=Path, help="run the fleet of another checkout")
    given = parser.parse_args()
    if not any(rows(given.words, given.scale)):
        parser.error(f"no row has those words. The rows: {', '.join(r.name for r in rows([], 1))}")
    if given.checkout and not (given.checkout / "fleet/__main__.py").is_file():
        parser.error(f"{given.checkout} is not a checkout of fleet")
    return given


def main() -> int:
    given, verdicts = _arguments(), []
    if given.checkout:
        os.environ["PYTHONPATH"] = str(given.checkout.resolve())
    print("| Row | Seconds | Least | Ratio | Landed | Runs of the suite | Wasted tokens |")
    print("|---" * 7 + "|", flush=True)
    for row in rows(given.words, given.scale):
        run = measure(row)
        ratio, due = run.seconds / row.least_seconds, len(row.cards) - bool(row.board.clash)
        print(
            f"| {row.name} | {run.seconds:.0f} | {row.least_seconds:.0f} | {ratio:.2f} "
            f"| {run.landed} of {due} | {run.suite_runs} "
            f"| {run.wasted_tokens:,} of {run.tokens:,} |",
            flush=True,
        )
        if run.landed != due:
            verdicts.append(Verdict(f"{row.name}, cards landed", run.landed, due, due))
        if (row.suite, row.slots, row.parents_fail, row.scale) == ("slow", 16, False, 1):
            verdicts.append(Verdict(f"{row.name}, time ÷ the least", ratio, most=row.board.target))
    print("", *verdicts, sep="\n")
    return 0 if all(each.met for each in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
