"""Simulates fleets of agents on a vLLM server, to try admission in seconds and without a GPU.

    python -m benchmarks.simulator --help

    workloads.py   Boards of cards, and the machines that they run on
    cache.py       The prefix cache, as vLLM fills and frees it
    server.py      vLLM's scheduler, and how long its steps take
    fleets.py      Agents that take turns when fleet's own `Ledger` admits them
    ways.py        Fleet's default, and its rivals
    __main__.py    Prints their times
    check.py       Replays runs on vLLM, to show how close the simulator comes

Every time is simulated, from step times that are assumed and were not measured on a GPU.
"""
