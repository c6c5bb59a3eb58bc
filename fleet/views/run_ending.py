"""How a run ended, in words."""

from dataclasses import dataclass

from board.events import RunAborted, RunCompleted, RunFinished
from fleet.formatting import count
from fleet.views.stages import Tone


@dataclass(frozen=True, slots=True)
class Ending:
    tone: Tone
    title: str
    detail: str = ""
    # None if it is still going, or its runner died.
    time: str | None = None


def ending(finished: RunFinished | None, *, is_going: bool = False, death: str = "") -> Ending:
    """A run that is neither going nor `finished` has died. `death` is the cause, if it is known."""
    match finished:
        case RunCompleted(stopped_by=str(budget)):
            title = f"Stopped at its budget ({budget})"
            return Ending(Tone.NEEDS_YOU, title, _counts(finished), finished.time)
        case RunCompleted():
            tone = Tone.NEEDS_YOU if finished.failed or finished.left else Tone.GOOD
            return Ending(tone, "Finished", _counts(finished), finished.time)
        case RunAborted(error=str(error)):
            return Ending(Tone.BAD, "Stopped by an error", error, finished.time)
        case RunFinished():
            return Ending(Tone.PLAIN, "Stopped on request", time=finished.time)
    return Ending(Tone.BUSY, "Running") if is_going else Ending(Tone.BAD, "Crashed", death)


def _counts(run: RunCompleted) -> str:
    rest = {"failed": run.failed, "left": run.left}
    others = (f"{len(cards):,} {word}" for word, cards in rest.items() if cards)
    return ", ".join([f"{count(len(run.landed), 'card')} landed", *others]) + "."
