"""The header: the run's state and progress, and the model's name, speed and cache hit rate."""

from collections import Counter
from collections.abc import Sequence

from textual.content import Content

from fleet.api.live_board import LiveBoard
from fleet.formatting import short
from fleet.tui import styles
from fleet.tui.widgets.cached_static import CachedStatic

_BAR_WIDTH = 12
_NARROW_POINTS = 6
_UNKNOWN = "unknown"


class RunHeader(CachedStatic):
    def show_run(self, state: LiveBoard, activities: Sequence[str], *, starting: bool) -> None:
        name = styles.text(f"fleet {state.fleet.project.checkout.name}", "bold")
        models = state.run.started.models if state.run.started else []
        model = styles.text(f"model: {', '.join(models) or _UNKNOWN}", styles.MUTED)
        speed, speeds = state.throughput.speed(state.now)
        hits, rates = state.throughput.hits()
        if self.app.size.width < 100:
            speeds, rates = speeds[-_NARROW_POINTS:], rates[-_NARROW_POINTS:]
        figures = (
            _progress(state),
            _figure("tok/s", _UNKNOWN if speed is None else _rate(speed), speeds),
            _figure("cache hits", _UNKNOWN if hits is None else f"{hits:.0%}", rates),
        )
        busy = styles.text(f"… {', '.join(activities)}", styles.BUSY) if activities else None
        top = styles.joined(name, _run(state, starting), busy or model, between="   ")
        self.show(top + "\n" + styles.joined(*figures, between="   "))


def _run(state: LiveBoard, starting: bool) -> Content:
    if state.run.pid:
        return styles.text("▶ running", f"bold {styles.BUSY}")
    return (
        styles.text("… starting", styles.BUSY)
        if starting
        else styles.text("■ not running", styles.MUTED)
    )


def _progress(state: LiveBoard) -> Content:
    statuses = Counter(view.status for view in state.cards.values())
    done, total = statuses["done"], statuses.total() - statuses["cancelled"]
    filled = _BAR_WIDTH * done // (total or 1)
    bar = styles.text("━" * filled, styles.GOOD) + styles.text(
        "┄" * (_BAR_WIDTH - filled), styles.MUTED
    )
    return bar + f" {done}/{total} done"


def _rate(speed: float) -> str:
    return f"{speed:.1f}" if speed < 10 else short(speed)


def _figure(label: str, value: str, sparkline: str) -> Content:
    parts = (
        styles.text(label, styles.MUTED),
        styles.text(value),
        styles.text(sparkline, styles.BUSY),
    )
    return styles.joined(*parts, between=" ")
