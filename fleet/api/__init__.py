"""Everything that a person can do with a board. Every user interface is built on this.

docs/python.md says which parts are public.
"""

from board.cards import Spec
from board.errors import FleetError
from board.events import Event
from fleet.api.fleet import Fleet

__all__ = ["Event", "Fleet", "FleetError", "Spec"]
