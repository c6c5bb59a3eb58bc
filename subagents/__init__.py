"""The agents that work on cards, and the models behind them.

agent.py         The interface. `loop.py` is the built-in agent, and `external/` has the others.
conversation.py  The history, which `journal.py` stores and `compaction.py` shrinks.
prompt.py        Its start, in the wording of `profiles.py`.
directives.py    What it is told of people's decisions, and of a changed brief or rules.
calls.py         Runs tool calls. `text_calls.py`, `repair.py` and `habits.py` mend them first.
idling.py        Replies with no call. `loop_detection.py` finds turns that repeat.
model.py         The interface to a model. `inference/` sends requests, when `admission/` lets it.
"""
