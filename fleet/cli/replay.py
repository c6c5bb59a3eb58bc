"""`fleet replay`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api import Fleet
from fleet.cli.options import AsJson, CardIds, NoSandbox
from fleet.cli.output import complain, say, say_json, say_table
from fleet.exit_codes import Exit
from fleet.formatting import count, listed, one_line, percent, short

if TYPE_CHECKING:
    from fleet.evaluation.replaying import Comparison, Trial


async def replay(
    model: Annotated[
        str, typer.Option(metavar="NAME", help="The model to try: [models.NAME] from fleet.toml.")
    ],
    card_ids: CardIds = None,
    as_json: AsJson = False,
    no_sandbox: NoSandbox = False,
) -> Exit:
    """Run finished cards again with another model, and compare. Nothing lands."""
    from fleet.evaluation import replaying

    def progress(each: "Comparison") -> None:
        now = each.replay
        complain(f"{each.card.id}: {'passed' if now.passed else one_line(f'failed: {now.reason}')}")

    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        replayed = await replaying.replay(fleet, fleet.config(), model, card_ids or (), progress)
    if as_json:
        say_json([_as_json(each) for each in replayed.comparisons], indent=2)
    elif replayed.comparisons:
        _show(replayed.comparisons)
    if not replayed.left:
        return Exit.DONE
    complain(f"Stopped early: {replayed.stopped_by}\nNot replayed: {listed(replayed.left)}")
    return Exit.STOPPED


def _as_json(each: "Comparison") -> dict[str, object]:
    tries = {"original": asdict(each.original), "replay": asdict(each.replay)}
    return {"id": each.card.id, "checked": each.checked, **tries}


def _show(results: Sequence["Comparison"]) -> None:
    before, after = [each.original for each in results], [each.replay for each in results]
    rows = [["", "original", "turns", "tokens", "replay", "turns", "tokens"]]
    rows += [[each.card.id, *_cells([each.original]), *_cells([each.replay])] for each in results]
    say_table([*rows, ["all", *_cells(before, rate=True), *_cells(after, rate=True)]])
    names = (", ".join(sorted({each.model for each in tries})) for tries in (before, after))
    say(("The original ran on {}, and the replay on {}.".format(*names), "dim"))
    if unchecked := sum(not each.checked for each in results):
        say((f"{count(unchecked, 'card')} had no check, so any change passed.", "yellow"))


def _cells(tries: Sequence["Trial"], *, rate: bool = False) -> list[str]:
    passed, tokens = sum(each.passed for each in tries), [each.tokens for each in tries]
    outcome = "passed" if passed else "failed"
    verdict = percent(passed / len(tries)) if rate else outcome
    total = "-" if None in tokens else short(sum(filter(None, tokens)))
    return [verdict, str(sum(each.turns for each in tries)), total]
