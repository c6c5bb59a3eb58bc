"""The log's events, as typed records. Every view and every conversation is built from them.

A field's name is its stored key, so it cannot be renamed, and a new field needs a default.

    base.py           What all events have in common.
    cards.py          A card was added, edited, moved or removed.
    conversations.py  What an agent was sent, and what it replied.
    runs.py           A run as a whole, and its checks.
"""

# ruff: noqa: F403
from board.events.base import *
from board.events.cards import *
from board.events.conversations import *
from board.events.runs import *
