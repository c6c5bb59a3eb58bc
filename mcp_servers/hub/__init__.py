"""The hub, which routes every tool call to one of the MCP servers that it is given.

hub.py         The steps of a call. Start here.
toolset.py     The `tools.py` that a model is offered. `arguments.py` checks what it wrote.
connection.py  One server, over `transports.py` or `framing.py`.
listings.py    Mends a server's list of tools.
results.py     What the model gets back. `output_store.py` keeps what was cut.
"""
