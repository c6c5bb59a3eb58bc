"""The agents' tools, and the permissions and sandboxes that limit them.

hub/          Every call passes through it, and is judged by `permissions/`.
workspace/    The tools for files and commands. The rest are in the two `*_server.py` files.
sandbox/      Starts every process that runs a card's code.
redaction.py  Keeps secrets out of results. The other files are small types and utilities.
"""
