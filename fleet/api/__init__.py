"""Everything that a person can do with a board. docs/python.md says which parts are public.

Start with `Fleet`, in `fleet.py`. Its base, in `open_board.py`, reads the board and the config, and
takes the runner's lock. Operations that are slow to import have files of their own:

    Acting     `performing.py` carries out the actions that `fleet.views.actions` describes.
               `many_cards.py` has those that take several cards, which `choosing.py` finds.
               `receipts.py` keeps what came of a request that may be sent again.
    Adding     `importing.py` (plans), `code_comments.py`, `planning.py`, `attaching.py`.
               `templates.py` adds a card for each file or line.
               `bases.py` checks a card's base, and `task_changes.py` tells its agent of an edit.
               `links.py` follows `--after DIR:ID`, with `sighting.py` and `other_board.py`.
    Running    `running.py`, `background.py` (in another process), `dry_run.py`, `ci_reports.py`.
               `trust.py` asks about the config first, and `warming_up.py` speeds up the start.
               `monitors.py` starts notifications and traces.
    Following  `status.py`, `live_board.py`, `asking.py` (questions to a card's agent).
               `morning.py` reads the latest run, and what else the inbox shows.
    Reviewing  `work.py` (diffs and `fleet open`), `review.py` (comments on lines).
               `diffs.py` is `fleet diff`. `seen.py` ties a decision to the diff that was seen.
               `alike.py` approves the cards that are like their pilot.
    Steering   `deciding.py` (decisions for the board or a group).
    Finishing  `delivering.py`, `taking_back.py`, `garbage_collection.py`.
               `retracting.py` takes a card out of its pull request too.
    Measuring  `stats.py`, `exporting.py`. For MCP servers, `tools.py` and `tool_stats.py`.
"""

from board.cards import Spec
from board.errors import FleetError
from board.events import Event
from fleet.api.choosing import Group
from fleet.api.fleet import Fleet

__all__ = ["Event", "Fleet", "FleetError", "Group", "Spec"]
