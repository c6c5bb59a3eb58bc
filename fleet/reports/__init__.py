"""Turns cards and events into text, figures and files, for any interface to show."""
