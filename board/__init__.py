"""The board: cards, their dependency graph, the log of events, and the store that keeps them.

    cards.py        A card. `ids.py` names it, and `usage.py` counts what it has cost.
    transitions.py  Which moves can a card make?
    actions.py      What may a person do to it?
    ordering.py     Which cards start and merge next? It uses `graph.py` and `globs.py`.
    early_starts.py What follows for a card that starts before its parents have landed?
    elsewhere.py    Which cards of other repositories may fleet look up for it?
    groups.py       Which cards share a group?
    templates.py    Which cards does `--each` make? `placeholder.py` puts each item in.
    pilots.py       Which of those go first, and when may the others start?
    likeness.py     Which of the others are like their pilot? `shapes.py` compares their diffs.
    steering.py     What binds a card, and what has its agent yet to hear?
    rule_scope.py   Where do a project's rules apply?
    evidence.py     A card's grade, and the findings behind it.
    delivery.py     Which cards may be delivered?
    schedules.py    When is a recurring card due?
    events/         The log's records. `messages.py` and `tokens.py` describe a conversation's.
    store/          The board in SQLite.
    plans/          Reads plan files, with `pasted_text.py` and `toml_limits.py`.

All packages use `errors.py`, `concurrency.py` and `countdown.py`.
"""
