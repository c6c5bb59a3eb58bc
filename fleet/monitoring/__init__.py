"""Tells other systems what a run does, by following its log. None of them can hold the run up.

notifier.py  Sends the chosen events to `notify.urls`, in the words of `messages.py`.
services.py  One of those addresses, through Apprise.
exporter.py  Sends a run's trace to the collector of `collector.py`. `tracing.py` makes the spans.
"""
