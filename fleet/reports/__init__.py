"""Turns cards and events into text, figures and files, for any face to show.

run_report.py   A run's result, which `summary.py` writes as Markdown and `junit.py` as XML.
figures.py      `fleet stats`, with `early_waste.py` and `throughput.py`.
timeline.py     Where a run's time went, from `spans.py`. `advice.py` says what would gain most.
series.py       A run's figures over time, for plots.
episodes.py     `fleet export`, in the formats of `training_data.py`.
scores.py       `fleet eval`.
pull_request.py A pull request's title and text. `markdown.py` escapes what others wrote.
"""
