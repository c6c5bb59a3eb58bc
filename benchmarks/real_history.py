"""Replays a repository's real commits as a chain of cards, under `review = "after"`.

A scripted model makes each commit's change. The run must not stop for a person. Then the middle
card is undone and retried, and all are approved and delivered. The repository is only read.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from scratch import Scratch, repository

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.scripted_server import ScriptedServer, bash, finish

# What was seen, and whether that is as it should be.
Finding = tuple[str, bool]


def rewind(project: Scratch, source: Path, last: str, count: int) -> list[str]:
    """Put main just before the commits. Returns that commit and then them, oldest first."""
    tip = Scratch(source).git("rev-parse", "--verify", f"{last}^{{commit}}").strip()
    project.git("fetch", "-q", "--no-tags", "--update-shallow", str(source), f"{tip}:refs/real")
    commits = project.git("rev-list", "--first-parent", "--reverse", f"-{count + 1}", tip).split()
    if len(commits) <= count:
        sys.exit(f"{last} has only {len(commits) - 1} commits after the first. Lower --commits.")
    project.git("reset", "-q", "--hard", commits[0])
    return commits


def add_chain(project: Scratch, server: ScriptedServer, commits: list[str]) -> list[str]:
    ids: list[str] = []
    cards = []
    for number, (before, after) in enumerate(pairwise(commits), 1):
        subject = project.git("log", "-1", "--format=%s", after)
        title = " ".join(f"{number}: {subject[:60]}".split())
        change = bash(f"git diff --binary {before} {after} | git apply --allow-empty")
        server.scripts[title] = [change, finish()]
        cards.append({"id": f"c{number}", "title": title, "after": ids[-1:]})
        ids.append(f"c{number}")
    project.add_cards(cards)
    return ids


def run_unattended(project: Scratch) -> Iterator[Finding]:
    project.fleet("run")
    cards = project.cards()
    landed = sum(card["status"] == "done" for card in cards)
    yield f"One run landed {landed} of {len(cards)} cards", landed == len(cards)
    kinds = Counter(flag.partition(":")[0] for card in cards for flag in card["flags"])
    yield f"{sum(bool(card['flags']) for card in cards)} were flagged: {dict(kinds)}", True


def undo_and_retry(project: Scratch, server: ScriptedServer, ids: list[str]) -> Iterator[Finding]:
    def stacked() -> int:
        return int(project.git("rev-list", "--count", "main..fleet/integration"))

    middle, asked = len(ids) // 2, len(server.requests)
    project.fleet("undo", ids[middle])
    yield f"Undoing {ids[middle]} left {stacked()} cards on the stack", stacked() == middle
    project.fleet("gc")
    project.git("gc", "-q", "--prune=now")
    project.fleet("retry", ids[middle])
    project.fleet("run")
    calls = len(server.requests) - asked
    yield (
        f"After `fleet gc`, a retry made that {stacked()}, with {calls} model calls",
        stacked() == len(ids) and not calls,
    )


def deliver(project: Scratch, ids: list[str], commits: list[str]) -> Iterator[Finding]:
    project.fleet("approve", *ids)
    project.fleet("deliver")
    ours, real = (
        project.git("log", "--first-parent", "--format=%T", f"{commits[0]}..{tip}").split()
        for tip in ("main", commits[-1])
    )
    yield f"Delivering made {len(ours)} commits", len(ours) == len(ids)
    same = sum(a == b for a, b in zip(ours, real, strict=False))
    yield f"{same} of them have the real commit's tree", ours == real
    project.fleet("gc")
    left = project.git("for-each-ref", "refs/fleet/archive", "refs/heads/fleet/cards").splitlines()
    yield f"`fleet gc` then left {len(left)} archives and card branches", not left


def replay(source: Path, last: str, count: int) -> Iterator[Finding]:
    server = ScriptedServer()
    with repository({"empty": ""}) as project:
        commits = rewind(project, source, last, count)
        # Not committed, so that the trees can equal the real ones.
        settings = f'review = "after"\nmodels.default.base_url = "{server.url}"'
        (project.root / "fleet.toml").write_text(settings)
        ids = add_chain(project, server, commits)
        yield from run_unattended(project)
        yield from undo_and_retry(project, server, ids)
        yield from deliver(project, ids, commits)
    server.stop()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--last", default="HEAD", help="the last commit to replay")
    parser.add_argument("--commits", type=int, default=50, help="counted along first parents")
    options, met = parser.parse_args(), True
    for what, is_right in replay(options.repository.resolve(), options.last, options.commits):
        print(f"{what}{'' if is_right else ' (a miss)'}", flush=True)
        met &= is_right
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
