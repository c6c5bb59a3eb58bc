"""One attempt at one card, from its dispatch until it stops running.

attempt.py         Prepares the branch, runs the agent, and records the result on the board.
branch.py          Starts the card's branch, or merges in what has landed since.
session.py         Runs one agent, and gives its finished work to `fleet.gates`.
best_of.py         Races several agents on one card.
results.py         The ways in which an attempt can end.
command_output.py  Shows a running command's output.
"""
