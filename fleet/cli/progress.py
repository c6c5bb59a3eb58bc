"""Shows a run's progress, live in a terminal or as plain lines in a pipe, and then its summary."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from board.cards import Cards, State, awaited_elsewhere
from board.events import CardFinished, CardMoved, CardStarted, Event, ModelReplied
from board.usage import Usage
from fleet.api import Fleet
from fleet.api.live_board import CardsOfRun
from fleet.api.running import Observer
from fleet.cli.groups import show_group
from fleet.cli.output import COLOURS, indented, say, say_json
from fleet.cli.show import EMPTY, HOW_TO_CHECK
from fleet.formatting import (
    cache_hits,
    cache_misses,
    count,
    duration,
    durations,
    escape_controls,
    listed,
    tokens,
)
from fleet.reports.advice import advice
from fleet.reports.run_report import RunReport
from fleet.views import CardView, event_text, views
from fleet.views.groups import GroupView, apart, groups_of
from fleet.views.review_queue import urgency
from fleet.views.stages import Stage, Tone

# The live display already shows these, so they get no line of their own.
_ROUTINE = (CardStarted, CardFinished)


@contextmanager
def watching(fleet: Fleet, ids: Sequence[str] = ()) -> Iterator[Observer]:
    console = Console(highlight=False, markup=False, emoji=False)
    if not sys.stdout.isatty() or console.is_dumb_terminal:
        yield _print_plainly
        return
    with Live(
        console=console, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as live:
        yield _LiveRun(live, CardsOfRun(fleet, ids)).show


@contextmanager
def as_json() -> Iterator[Observer]:
    yield lambda event: say_json(event.as_json())


def _print_plainly(event: Event) -> None:
    if line := event_text.headline(event):
        say(f"{event.card}: {event_text.speaker(event)}{line}" if event.card else line)


@dataclass
class _GroupRows:
    """Worked out only when it is drawn, since cards can move far more often than that."""

    cards: Cards

    @cached_property
    def _groups(self) -> Collection[GroupView]:
        if not any(card.spec.group for card in self.cards.values()):
            return ()
        return groups_of(views(self.cards, "", is_running=True).values()).values()

    def __rich__(self) -> RenderableType:
        rows = (
            Text.assemble((f"{group.stage.mark} {group.id} ", "bold"), group.in_brief)
            for group in self._groups
            if not group.is_over
        )
        return Group(*rows)


class _LiveRun:
    def __init__(self, live: Live, cards: CardsOfRun) -> None:
        self._live = live
        self._cards = cards
        self._steps: dict[str, str] = {}
        self._usage: defaultdict[str, Usage] = defaultdict(Usage)
        self._groups = _GroupRows({})
        self._spinner = Spinner("dots", style="cyan")

    async def show(self, event: Event) -> None:
        if event.card and (step := event_text.step(event)):
            self._steps[event.card] = step
        if event.card and isinstance(event, ModelReplied):
            self._usage[event.card] += event.usage
        cards = await self._cards.fresh()
        if isinstance(event, CardMoved) or not self._groups.cards:
            self._groups = _GroupRows(dict(cards))
        tone = Stage.of(event.status).tone if isinstance(event, CardMoved) else Tone.PLAIN
        # A group's row counts the cards that land.
        is_counted = tone is Tone.GOOD and (card := cards.get(event.card or "")) and card.spec.group
        if not (isinstance(event, _ROUTINE) or is_counted) and (line := event_text.headline(event)):
            name = f"{event.card} " if event.card else "", COLOURS.get(tone, "bold")
            self._live.console.print(
                Text.assemble(name, escape_controls(event_text.speaker(event) + line))
            )
        self._live.update(Group(self._bar(cards), self._groups, self._lines(cards)))

    def _bar(self, cards: Cards) -> RenderableType:
        states = [card.state for card in cards.values() if card.state is not State.CANCELLED]
        done, failed = states.count(State.DONE), states.count(State.FAILED)
        words = [f"{done}/{len(states)} landed", f"{failed} failed" if failed else ""]
        words.append(tokens(sum(self._usage.values(), Usage())))
        row = Table.grid(padding=(0, 2))
        row.add_row(
            ProgressBar(len(states) or 1, done, width=20), Text(", ".join(filter(None, words)))
        )
        return row

    def _lines(self, cards: Cards) -> RenderableType:
        table = Table.grid(padding=(0, 1), expand=True)
        for ratio in (None, None, 1, None):
            table.add_column(no_wrap=True, overflow="ellipsis", ratio=ratio)
        for card_id, card in cards.items():
            if card.state in (State.RUNNING, State.MERGING) and not card.spec.group:
                step = Text(escape_controls(self._steps.get(card_id, card.state)))
                table.add_row(
                    self._spinner,
                    Text(card_id, "bold"),
                    step,
                    Text(tokens(self._usage[card_id]), "dim"),
                )
        return table


def summarise(report: RunReport) -> None:
    if not report.cards:
        say(EMPTY)
        return
    list_results(report)
    if report.stopped_by:
        say((f"The run stopped at its budget ({report.stopped_by}).", "yellow"))
    if report.interrupted:
        say(("The run was ended by `fleet stop`. All work so far is kept.", "yellow"))
    if steps := list(_next_steps(report)):
        say(("Next: ", "bold"), "\n      ".join(steps))
    else:
        say("Nothing is left to do.")


def list_results(report: RunReport) -> None:
    singles, groups = apart(report.cards.values())
    alone = {view.id for view in singles}
    landed, left = ([v for v in views if v.id in alone] for views in (report.landed, report.left))
    for branch in dict.fromkeys(view.stack_branch for view in landed):
        _section(f"Landed on {branch}", [v for v in landed if v.stack_branch == branch])
    for group in (each for each in groups if not each.is_over):
        say()
        show_group(group, with_steps=True)
    if unchecked := sum(not view.card.landing.checked for view in report.landed):
        say((f"  {count(unchecked, 'card')} had no check. {HOW_TO_CHECK}", "yellow"))
    _section("Failed", [view for view in singles if view.card.state is State.FAILED])
    _section("Needs you", [view for view in left if view.needs_person])
    _section("Not run", [view for view in left if not view.needs_person])
    if report.flaky:
        say(("\nFlaky, and blamed on no card: ", "bold"), listed(report.flaky))
    say()
    if used := tokens(report.usage):
        say((f"This run used {used}.", "dim"))
    if report.cache.total:
        say((f"  Hits: {cache_hits(report.cache)}\n  Misses: {cache_misses(report.cache)}", "dim"))
    if timeline := report.timeline:
        say((f"The run took {duration(timeline.seconds)}: {durations(timeline.parts)}.", "dim"))
        if best := advice(timeline):
            say((f"  To gain most: {best.text}", "dim"))


def _section(title: str, cards: list[CardView]) -> None:
    if cards:
        say((f"\n{title}", "bold"))
    width = max((len(view.card.id) for view in cards), default=0)
    for view in cards:
        verdict = f"  ({view.verdict})" if view.verdict else ""
        mark = (f"  {view.stage.mark} ", COLOURS.get(view.stage.tone))
        say(mark, f"{view.card.id:<{width}}  {view.card.spec.title}", (verdict, "dim"))
        if view.reason:
            say(indented(view.reason, 6))


def _next_steps(report: RunReport) -> Iterator[str]:
    is_cut_short = report.stopped_by or (report.interrupted and report.left)
    if is_cut_short:
        yield "fleet run, to continue"
    singles, groups = apart(report.cards.values())
    yield from (view.next_step for view in singles if view.next_step and not view.card.is_stacked)
    yield from (group.next_step for group in groups if group.next_step)
    stacked = [view for view in report.cards.values() if view.card.is_stacked]
    if to_review := [view for view in stacked if view.card.awaits_approval]:
        yield str(min(to_review, key=urgency).next_step)
        if proven := sum(view.is_proven for view in to_review):
            yield f"fleet approve --proven, for {count(proven, 'card')} with nothing against them"
        if len(to_review) > 1:
            yield f"fleet board, to review all {len(to_review):,} cards in turn"
    piloted = {view.card.spec.group for view in report.cards.values() if view.is_pilot}
    unnamed = (card for card in report.before.values() if card.id not in report.cards)
    has_followers = any(view.is_held_back for view in report.left) or any(
        card.is_follower and card.state is State.QUEUED and card.spec.group in piloted
        for card in unnamed
    )
    if has_followers and not is_cut_short:
        yield "fleet run, afterwards, for the rest of the group"
    if any(view.status == "waiting" and awaited_elsewhere(view.card) for view in report.left):
        yield "fleet run --watch, to start cards as other repositories deliver what they wait for"
    ids = {view.id for view in stacked}
    if any(not v.card.awaits_approval and ids.isdisjoint(v.card.spec.after) for v in stacked):
        yield "fleet pr" if report.base_is_remote else "fleet deliver"
    elif (
        report.left
        and not is_cut_short
        and not any(view.needs_person for view in report.cards.values())
    ):
        yield "fleet list, to see what the rest wait for"
