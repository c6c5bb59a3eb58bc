"""Sends requests to model servers.

pool.py       Picks a server for each request, and waits out outages.
replica.py    One server: its admission gate, and whether it is down.
retries.py    Sends a failed request again, and finds out who is at fault.
client.py     One request: sends it, and adjusts it if the server refuses a part.
metering.py   What a request counts towards the budget, if it fails or reports no usage.
apis/         The three APIs. Each builds a request's body, and reads the streamed reply.
failures.py   What a server's error means.
"""
