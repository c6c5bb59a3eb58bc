"""Starting processes, and limiting what the operating system lets them access.

launcher.py    Starts every process. Start here.
child.py       One that lives long. `output.py` collects a command's output.
spec.py        What a command may access. `toolchains.py` and `environment.py` fill it in.
locations.py   Where tools keep their files. `tool_settings.py` copies those, less `logins.py`.
selection.py   Picks what enforces it: `bubblewrap.py`, `fallbacks.py` or `unconfined.py`.
landlock.py    Builds the ruleset for one of those fallbacks.
short_temp.py  Where a temp folder has room for a socket.
network.py     A workspace's loopback, and the `proxy.py` that lets it reach `hosts.py`.
               It uses `namespace.py` and `forwarding.py`.
limits.py      Memory, processes and disk, with `cgroups.py` or `process_tree.py`.
capacity.py    The default limits, which follow from the machine.
lifetime.py    Stops a command and its children. Without bubblewrap, `reaper.py` finds them.
hints.py       Tells an agent what the sandbox kept from a command that failed.

An external agent gets the home of `external_home.py`, and reaches fleet by `socket_client.py`.
"""
