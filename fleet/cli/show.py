"""`fleet list`, `show` and `graph`."""

from collections.abc import Iterator
from datetime import datetime

from board.cards import State
from board.steering import decisions_heard
from fleet.api import Fleet
from fleet.cli.groups import show_group
from fleet.cli.options import AsJson, CardId, GroupName
from fleet.cli.output import badge, indented, say, say_json
from fleet.formatting import cache_hits, cache_misses, one_line, tokens
from fleet.views import CardView
from fleet.views.fields import settings
from fleet.views.groups import GroupView, groups_of, rows_of

EMPTY = 'The board is empty. Add a card: fleet add "What to do" --verify "COMMAND"'
HOW_TO_CHECK = "Give cards --verify COMMAND, or set verify in fleet.toml (`fleet init` detects it)."


async def list_cards(group: GroupName = None, as_json: AsJson = False) -> None:
    """List the cards."""
    async with Fleet.open() as fleet:
        board, schedules = await fleet.cards(group), [] if group else await fleet.schedules()
    if as_json:
        say_json([view.as_json() for view in board.values()], indent=2)
        return
    if not (board or schedules):
        say(EMPTY)
        return
    rows = rows_of(board.values(), {} if group else groups_of(board.values()))
    width = max(map(len, [*(row.id for row in rows), *(each.id for each in schedules)]))
    for each in schedules:
        time = each.next_time(datetime.now())
        when = f"  ({each.every}{f'; due {time:%Y-%m-%d %H:%M}' if time else ''})"
        say(f"{each.id:<{width}}  ↻ recurring  {each.spec.title}", (when, "dim"))
    for view in rows:
        if isinstance(view, GroupView):
            show_group(view, width)
            continue
        notes = [
            f"for {view.base}" if view.card.spec.base else "",
            view.verdict,
            one_line(view.reason or "", 100),
        ]
        aside = f"  ({'; '.join(filter(None, notes))})" if any(notes) else ""
        say(
            f"{view.card.id:<{width}}  ",
            badge(view),
            f"  {view.card.spec.title}",
            (aside, "dim"),
        )


async def show(card_id: CardId, as_json: AsJson = False) -> None:
    """Show a card."""
    async with Fleet.open() as fleet:
        view = await fleet.card(card_id)
    card = view.card
    if as_json:
        say_json(view.as_json(), indent=2)
        return
    say((f"{card.id}: {card.spec.title}", "bold"))
    for label, value in _facts(view):
        if value:
            say((f"{label:<10}", "dim"), indented(str(value), 10).lstrip())
    _show_findings(view)
    if card.spec.body.strip():
        say(f"\n{card.spec.body.rstrip()}")


def _show_findings(view: CardView) -> None:
    for finding in view.findings:
        label, colour = ("doubt", "yellow") if finding.is_doubt else ("finding", "dim")
        say((f"{label:<10}", colour), indented(finding.in_full, 10).lstrip())
        if finding.repeat:
            say((indented(finding.repeat, 10), "dim"))
    if (evidence := view.card.branch.evidence) and evidence.reason:
        say((f"{'its agent':<10}", "dim"), evidence.reason)


def _facts(view: CardView) -> Iterator[tuple[str, object]]:
    card = view.card
    done = card.state is State.DONE
    yield "status", ", ".join(filter(None, [view.stage, view.verdict]))
    yield "reason", None if view.oddities else view.reason
    yield "odd", "\n".join(view.oddities or ())
    yield "base", view.base
    yield "request", view.request
    yield "reverted", card.landing.reverted_by and f"by {card.landing.reverted_by}"
    yield from ((field.label.lower(), text) for field, text in settings(card))
    yield "heard", ", ".join(decisions_heard(card))
    yield "winner", card.progress.winner and f"fork {card.progress.winner}"
    yield "attempts", card.progress.attempts and f"{card.progress.attempts} handed back"
    yield "branch", view.branch
    yield "commit", card.landing.commit
    yield "files", ", ".join(card.branch.files)
    yield "summary", card.branch.summary
    yield "usage", tokens(card.spent.usage)
    yield "hits", cache_hits(card.spent.cache)
    yield "misses", cache_misses(card.spent.cache)
    yield "cost", card.spent.cost and f"{card.spent.cost:.4f}"
    yield "next", HOW_TO_CHECK if done and not card.landing.checked else view.next_step


async def graph() -> None:
    """Show the cards in the order that they can run."""
    from board.graph import Graph

    async with Fleet.open() as fleet:
        board = await fleet.cards()
    if not board:
        say(EMPTY)
        return
    dag, width = Graph({view.id: view.card for view in board.values()}), max(map(len, board))
    for number, level in enumerate(dag.levels(), start=1):
        say((f"Level {number}", "bold"))
        for view in (board[card_id] for card_id in level):
            spec = view.card.spec
            parents = f"  ← {', '.join(spec.all_after)}" if spec.all_after else ""
            say(
                f"  {view.card.id:<{width}}  ",
                badge(view),
                f"  {spec.title}",
                (parents, "dim"),
            )
    if len(path := dag.critical_path()) > 1:
        say(("Critical path: ", "bold"), " → ".join(path))
