"""Delivering landed work: to the base with `fleet land`, or to a remote with `fleet pr`."""
