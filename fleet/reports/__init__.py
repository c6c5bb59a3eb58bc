"""Turns cards and events into text, figures and files, for any face to show.

run_report.py   A run's result, which `summary.py` writes as Markdown and `junit.py` as XML.
figures.py      `fleet stats`, with `phases.py` and `throughput.py`.
episodes.py     `fleet export`, in the formats of `training_data.py`.
scores.py       `fleet eval`.
"""
