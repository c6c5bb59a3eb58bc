"""What the full screens share: a header that follows the run, and a footer of keys."""

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Footer

from fleet.tui import styles
from fleet.tui.base_app import BaseApp
from fleet.tui.widgets.cached_static import CachedStatic
from fleet.tui.widgets.header import RunHeader


class LiveScreen(Screen[None]):
    app: BaseApp
    _keys: object = None

    def compose(self) -> ComposeResult:
        yield RunHeader()
        yield CachedStatic(id="problem")
        yield from self.body()
        yield Footer(compact=self.app.size.width < 120, show_command_palette=False)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def show_state(self) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        app = self.app
        self.query_one(RunHeader).show_run(app.state, app.activities, starting=app.starting)
        banner = self.query_one("#problem", CachedStatic)
        banner.display = bool(app.problem)
        if app.problem:
            banner.show(styles.text(f"✗ {_shortened(app.problem)}"), resize=True)
        self.show_state()
        self.refresh_keys()

    def refresh_keys(self) -> None:
        """Rebuild the footer if the active keys have changed. Rebuilding it is slow."""
        if (keys := list(self.active_bindings)) != self._keys:
            self._keys = keys
            self.refresh_bindings()

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()


def _shortened(problem: str) -> str:
    lines = problem.strip().split("\n")
    return "\n".join(lines if len(lines) <= 4 else [*lines[:2], "Press ! to read the rest."])
