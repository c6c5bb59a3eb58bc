"""Decides which conversations may use a model server now.

When too many agents share a server, they evict each other's prompts from its prefix cache, and
every turn is computed again. So each conversation holds a `Reservation` on its server, and waits
between turns while it does not fit.

    budgets.py   Does this set of reservations fit? See `admits` on each kind of budget.
    ledger.py    Who is admitted, and who waits? See `Ledger._try_admit` and `Ledger._must_pause`.
    gate.py      Makes requests wait for the ledger's decision. Only this file uses the clock.

Each server has one gate (`subagents.inference.replica`), and is asked at two points:

1. Before a card starts, `fleet.runner.admission` asks for `AdmissionGate.book`. If the card does
   not fit, it stays queued.
2. Before each request of a conversation, the replica awaits `AdmissionGate.enter`.
"""
