"""Agents that others wrote, each run as a process in its card's workspace."""
