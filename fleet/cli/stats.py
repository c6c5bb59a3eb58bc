"""`fleet stats`."""

from collections.abc import Mapping, Sequence
from typing import Any

from board.usage import CacheUse, Usage
from fleet.api import Fleet
from fleet.cli.options import AsJson
from fleet.cli.output import say, say_json, say_table
from fleet.formatting import (
    cache_hits,
    cache_misses,
    count,
    duration,
    durations,
    listed,
    percent,
    short,
)

_Group = Mapping[str, Any]
_HEADINGS = (
    "cards",
    "landed",
    "first pass",
    "turns",
    "tokens",
    "cached",
    "cost",
    "with you",
    "changed",
)
_MARKS = {
    "queue": ".",
    "setup": "s",
    "model": "█",
    "tools": "t",
    "checks": "c",
    "merge": "m",
    "person": "?",
}
_TIMELINE_COLUMNS = 60
_MAX_ROWS = 40


async def stats(as_json: AsJson = False) -> None:
    """Show the cards' pass rates, tokens, cost and time."""
    from fleet.api.stats import stats as gather

    async with Fleet.open() as fleet:
        figures = await gather(fleet)
    if as_json:
        say_json(figures, indent=2)
    elif not figures["by_card"]:
        say("No card has run yet. Next: fleet run")
    else:
        _show_groups(figures)
        _show_totals(figures["total"])
        if flaky := [f"{name} ({count(n, 'time')})" for name, n in figures["flaky"].items()]:
            say(("Flaky tests: ", "bold"), listed(flaky))
        if path := figures["critical_path"]:
            _show_last_run(figures["timeline"], path)


def _show_groups(figures: _Group) -> None:
    rows = [["", *_HEADINGS], _row("all", figures["total"])]
    for kind in ("model", "role", "card"):
        rows += [
            _row(f"{kind} {name}", group)
            for name, group in list(figures[f"by_{kind}"].items())[-_MAX_ROWS:]
        ]
    say_table(rows)
    if len(figures["by_card"]) > _MAX_ROWS:
        say((f"These are the last {_MAX_ROWS} cards. --json has them all.", "dim"))
    say(("changed: the share of the agent's reviewed lines that did not land", "dim"))


def _row(name: str, group: _Group) -> list[str]:
    total, cost = Usage(**group["usage"]).total, group["cost"]
    return [
        name,
        str(group["cards"]),
        str(group["landed"]),
        percent(group["first_pass_rate"]),
        str(group["turns"]),
        "-" if total is None else short(total),
        percent(group["cache_hit_rate"]),
        "-" if cost is None else f"{cost:.4f}",
        duration(group["seconds"]["person"]),
        percent(group["changed_in_review"]),
    ]


def _show_totals(total: _Group) -> None:
    say(("\nTime    ", "bold"), durations(total["seconds"]))
    if starts := total["early_starts"]:
        wasted, used = Usage(**total["wasted_early"]).total or 0, Usage(**total["usage"]).total
        share = f" ({percent(wasted / used)} of all)" if wasted and used else ""
        early = f"{count(starts, 'early start')} wasted {short(wasted)} tokens{share}"
        say(("Early   ", "bold"), early)
    if total["cache"]:
        say(("Hits    ", "bold"), cache_hits(CacheUse(**total["cache"])))
        say(("Misses  ", "bold"), cache_misses(CacheUse(**total["cache"])))
    if tools := total["tools"].items():
        rates = (f"{name} {each['failures']} of {each['calls']}" for name, each in tools)
        say(("Failed  ", "bold"), ", ".join(rates))


def _show_last_run(timeline: Mapping[str, Sequence[_Group]], path: _Group) -> None:
    length = path["spans"][-1]["end"]
    say((f"\nThe last run, over {duration(length)}", "bold"))
    width = max(map(len, timeline))
    for card_id, spans in list(timeline.items())[:_MAX_ROWS]:
        moments = (
            (column + 0.5) * length / _TIMELINE_COLUMNS for column in range(_TIMELINE_COLUMNS)
        )
        marks = (
            next((_MARKS[s["phase"]] for s in spans if s["start"] <= at < s["end"]), " ")
            for at in moments
        )
        say(f"{card_id:<{width}}  {''.join(marks).rstrip()}")
    say(("  ".join(f"{mark} {phase}" for phase, mark in _MARKS.items()), "dim"))
    on_it = dict.fromkeys(span["card"] for span in path["spans"] if span["card"])
    say(("\nCritical path  ", "bold"), listed(list(on_it)))
    say(("Its time       ", "bold"), durations(path["seconds"]))
    if path["advice"]:
        say(("To gain most   ", "bold"), path["advice"]["text"])
