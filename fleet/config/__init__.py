"""fleet.toml: its keys, how it is read, and how `fleet init` writes it.

`schema.py` declares the keys. `loading.py` reads and validates them.
"""
