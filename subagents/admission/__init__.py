"""Decides which conversations may use a model server now.

When too many agents share a server, they evict each other's prompts from its prefix cache, and
every turn is computed again. So each conversation holds a `Reservation` on its server, and waits
between turns while it does not fit.

    forecast.py   How large will these conversations grow?
    budgets.py    Do they fit? `cache_budget.py` and `latency_budget.py` answer that.
    cache_size.py What does the server report?
    ledger.py     Who is admitted, and who waits? Each has a `reservation.py`.
    gate.py       Makes requests wait for the ledger. Only this file uses the clock.

Each engine of a server has one gate (`subagents.inference.engines`), which is asked at two points:

1. Before a card starts, `fleet.runner.admission` asks for `AdmissionGate.book`. If the card does
   not fit, it stays queued.
2. Before each request of a conversation, the replica awaits `AdmissionGate.enter`.
"""
