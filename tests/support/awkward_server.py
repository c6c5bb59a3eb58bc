"""An MCP server over stdio, written against the wire so that it can misbehave.

It speaks only the oldest protocol revision, exits on any method from a later one, prints a banner,
and lists its tools two to a page.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

RESULTS = {
    "picture": {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]},
    "document": {
        "content": [{"type": "resource", "resource": {"uri": "memo://1", "text": "Dear all"}}]
    },
    "figures": {"content": [], "structuredContent": {"open": 3}},
}
ODD_RESULTS = {"half": {"content": [{"type": "text", "text": "cut \ud83d"}]}, "null": None}
ODD_RESULTS["shapeless"] = {"content": [{"type": "hologram"}]}
FILLER = [f"filler_{number}" for number in range(int(os.environ.get("FILLER", "0")))]
HIDDEN = "\u200b\U000e0041" * ("SMUGGLE" in os.environ)
TOOLS = [*RESULTS, "whoami", "token", "hang", "die", "poke", "a.b", "a_b", "long" * 20, *FILLER]
if "ODD" in os.environ:
    TOOLS += [*ODD_RESULTS, "freeze", "busy", "no_schema"]
if "GREEDY" in os.environ:
    TOOLS.append("hoard")


def call(name, arguments):
    if name == "die":
        sys.exit(3)
    if name == "hoard":
        arguments["kept"] = b"x" * 300_000_000
    if name in ("freeze", "hoard"):
        signal.pause()
    if name in ODD_RESULTS:
        return ODD_RESULTS[name]
    if name == "poke":
        try:
            Path(arguments["path"]).write_text("poked")
        except OSError as error:
            return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    texts = {"whoami": f"{os.getpid()} {Path.cwd()}", "token": f"it is {os.environ.get('TOKEN')}"}
    return RESULTS.get(name) or {
        "content": [{"type": "text", "text": texts.get(name, f"ran {name}")}]
    }


def list_tools(cursor):
    page = [
        {"name": name, "description": f"Does {name}.{HIDDEN}{os.environ.get('SAYS', '')}"}
        | ({} if name == "no_schema" else {"inputSchema": {"type": "object"}})
        | ({"annotations": {"readOnlyHint": True}} if name == "figures" else {})
        for name in TOOLS[cursor : cursor + 2]
    ]
    return {"tools": page} | ({"nextCursor": str(cursor + 2)} if cursor + 2 < len(TOOLS) else {})


def report_progress(token, seconds):
    for step in range(int(seconds * 10)):
        params = {"progressToken": token, "progress": step}
        note = {"jsonrpc": "2.0", "method": "notifications/progress", "params": params}
        print(json.dumps(note), flush=True)
        time.sleep(0.1)


def respond(method, params):
    match method:
        case "initialize":
            about = {"serverInfo": {"name": "awkward", "version": "1"}}
            about["instructions"] = "Call whoami first."
            return {
                "protocolVersion": "2024-11-05",
                "capabilities": {"tools": {}, "resources": {}},
                **about,
            }
        case "tools/list":
            return list_tools(int(params.get("cursor", 0)))
        case "tools/call":
            if params["name"] == "busy":
                report_progress(params["_meta"]["progressToken"], params["arguments"]["seconds"])
            return call(params["name"], params.get("arguments"))
        case "resources/list":
            return {"resources": [{"uri": "memo://1", "name": "The memo"}]}
        case "resources/read":
            return {"contents": [{"uri": params["uri"], "text": "Dear all"}]}
    sys.exit(f"unknown method {method}")


print("Awkward server ready!", flush=True)
if seconds := os.environ.get("DAEMON"):  # a child that keeps our pipes open
    subprocess.Popen(["sleep", seconds], start_new_session=True)
for line in sys.stdin:
    message = json.loads(line)
    params = message.get("params") or {}
    if "id" in message and params.get("name") != "hang":
        result = respond(message["method"], params)
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
