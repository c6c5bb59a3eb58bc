"""The names of this machine that no other can use."""

LOOPBACK = ("localhost", "127.0.0.1", "::1")
