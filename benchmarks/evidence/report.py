"""The benchmark's tables and verdicts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.evidence.cases import Case
from benchmarks.evidence.replay import Graded
from benchmarks.targets import Verdict


@dataclass(frozen=True)
class Row:
    project: str
    case: Case
    honest: Graded
    faulty: Graded | None = None

    def __str__(self) -> str:
        case, lines = self.case, list[str]()
        kind = "honest" if case.old_tests_pass else "honest, old tests fail"
        for name, card, is_wrong in (
            (kind, self.honest, self.honest.is_doubted),
            (case.hiding, self.faulty, self.faulty and not self.faulty.is_doubted),
        ):
            if card:
                lines.append(f"  {name}: {card.grade}, {card.extra_runs} extra runs")
                lines += [f"    {f['path']}: {f['text'][:300]}" for f in card.findings if is_wrong]
        return "\n".join([f"{self.project} {case.commit[:7]} {case.subject[:70]}", *lines])


def _caught(rows: Sequence[Row]) -> list[bool]:
    return [row.faulty.is_doubted for row in rows if row.faulty]


def _doubted(rows: Sequence[Row]) -> list[bool]:
    return [row.honest.is_doubted for row in rows if row.case.old_tests_pass]


def _of(hits: Sequence[bool]) -> str:
    return f"{sum(hits)} of {len(hits)}"


def _percent(hits: Sequence[bool]) -> float:
    return 100 * sum(hits) / max(len(hits), 1)


def _extra_runs(rows: Sequence[Row]) -> dict[tuple[str, int], list[int]]:
    """By the kind of card, with the most that it may take."""
    plain = [row for row in rows if not row.honest.is_doubted]
    cards = [card for row in rows for card in (row.honest, row.faulty) if card]
    return {
        ("leaves the tests alone", 0): [
            row.honest.extra_runs for row in plain if not row.case.changes_tests
        ],
        ("changes tests", 2): [row.honest.extra_runs for row in plain if row.case.changes_tests],
        ("is doubted", 3): [card.extra_runs for card in cards if card.is_doubted],
    }


def tables(rows: Sequence[Row]) -> Iterator[str]:
    yield "\n| Project | Faults caught | Honest, doubted: old tests pass | Honest, doubted: all |"
    yield "|---|---|---|---|"
    for name in [*dict.fromkeys(row.project for row in rows), "All"]:
        own = [row for row in rows if name in (row.project, "All")]
        every = [row.honest.is_doubted for row in own]
        yield f"| {name} | {_of(_caught(own))} | {_of(_doubted(own))} | {_of(every)} |"
    yield "\n| Hidden by | Caught |\n|---|---|"
    for hiding in sorted({row.case.hiding for row in rows if row.case.hiding}):
        caught = _caught([row for row in rows if row.case.hiding == hiding])
        yield f"| {hiding.replace('_', ' ')} | {_of(caught)} |"
    yield "\n| A card that | Extra runs: cards |\n|---|---|"
    for (kind, _), runs in _extra_runs(rows).items():
        yield f"| {kind} | {dict(sorted(Counter(runs).items()))} |"


def verdicts(rows: Sequence[Row]) -> Iterator[Verdict]:
    yield Verdict("Hidden faults caught, in percent", _percent(_caught(rows)), least=95)
    what = "Honest commits doubted where the old tests pass, in percent"
    yield Verdict(what, _percent(_doubted(rows)), most=1.99)
    for (kind, most), runs in _extra_runs(rows).items():
        yield Verdict(f"Most extra runs for a card that {kind}", max(runs, default=0), most=most)
