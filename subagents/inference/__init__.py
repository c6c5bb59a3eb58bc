"""Sends requests to model servers.

pool.py       Picks a server for each request, and waits out outages.
replica.py    One server: its admission gate, and whether it is down.
              `engines.py` and `throttle.py` adapt the gate to how the server shares its cache.
retries.py    Sends a failed request again, and finds out who is at fault.
client.py     One request: sends it, and adjusts it if the server refuses a part.
              It uses `http.py`, `stream_watch.py`, `adjustments.py` and `forcing.py`.
metering.py   What a request counts towards the budget, if it fails or reports no usage.
apis/         The three APIs. Each builds a request's body, and reads the streamed reply.
failures.py   What a server's error means.
endpoint.py   A server's address and settings. `servers.py` lists the kinds of server.
probe.py      Asks a server what it has, with `metrics.py`. `capabilities.py` tries its model.
"""
