"""The agents that work on cards, and the models behind them.

Start with `agent.py` for the interface, and `loop.py` for the built-in agent.
"""
