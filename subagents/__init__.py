"""The agents that work on cards, and the models behind them.

agent.py         The interface. `loop.py` is the built-in agent, and `external/` has the others.
conversation.py  The history, which `journal.py` stores and `compaction.py` shrinks.
prompt.py        Its start, in the wording of `profiles.py`.
                 It has `attachments.py` and `hand_offs.py`. `folder_rules.py` adds rules later.
directives.py    What it is told of people's decisions, and of a changed brief or rules.
calls.py         Runs tool calls. `text_calls.py`, `repair.py` and `habits.py` mend them first.
tool_names.py    Finds the tool that a slightly wrong name means.
idling.py        Replies with no call. `loop_detection.py` finds turns that repeat.
repetition.py    A reply that repeats itself. `clock.py` measures working time.
subtask.py       A read-only task in a side conversation. `questions.py` puts a person's question.
model.py         The interface to a model. `inference/` sends requests, when `admission/` lets it.
messages.py      Its requests and replies. `replay.py` plays back a recording of them.
cache_misses.py  Why did a token miss the cache? `reported_usage.py` checks a server's figures.
"""
