"""A scripted ACP agent, written to the wire format so that it shares no code with fleet.

    python scripted_agent.py SCRIPTS.json [--loads] [--needs-login]

The file has, for each card's title, the steps for each prompt in turn. The last prompt's repeat.
It keeps the prompts that it is sent in its home folder.
"""

import itertools
import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

NOTES = Path.home() / "prompts.json"
LOGIN = Path.home() / ".scripted/login.json"
numbers = itertools.count(1)


class Stop(Exception):
    pass


def send(to=sys.stdout, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=to, flush=True)


def receive():
    return json.loads(sys.stdin.readline() or sys.exit())


class Agent:
    def initialize(self, **_):
        can = {"loadSession": "--loads" in sys.argv}
        can["promptCapabilities"] = {"image": "--sees" in sys.argv}
        return {"protocolVersion": 1, "agentCapabilities": can}

    def authenticate(self, methodId, **_):
        assert methodId == "api-key"
        LOGIN.parent.mkdir(exist_ok=True)
        LOGIN.write_text(os.environ["OPENAI_API_KEY"])
        return {}

    def session_new(self, cwd, mcpServers, **_):
        assert Path(cwd).samefile(".")
        self.id, self.servers = uuid.uuid4().hex, mcpServers
        return {"sessionId": self.id}

    def session_load(self, sessionId, mcpServers, **_):
        self.id, self.servers = sessionId, mcpServers
        self.say("Replayed from the past.")
        return {}

    def session_prompt(self, prompt, **_):
        text = "\n".join(block.get("text") or block["mimeType"] for block in prompt)
        prompts = [*(json.loads(NOTES.read_text()) if NOTES.exists() else []), text]
        NOTES.write_text(json.dumps(prompts))
        title = re.search(r"^Your task: (.*)$", prompts[0], re.MULTILINE)[1]
        script = json.loads(Path(sys.argv[1]).read_text())[title]
        reason = "end_turn"
        try:
            for name, *arguments in script[min(len(prompts), len(script)) - 1]:
                getattr(self, name)(*arguments)
        except Stop as stop:
            reason = str(stop)
        usage = {"totalTokens": 130, "inputTokens": 40, "outputTokens": 30, "cachedReadTokens": 60}
        return {"stopReason": reason, "usage": usage}

    def update(self, sort, **fields):
        update = {"sessionUpdate": sort, **fields}
        send(method="session/update", params={"sessionId": self.id, "update": update})

    def say(self, text):
        for piece in (text[:3], text[3:]):
            self.update("agent_message_chunk", content={"type": "text", "text": piece})

    def plan(self, *steps):
        entries = [{"content": step, "priority": "high", "status": "pending"} for step in steps]
        self.update("plan", entries=entries)

    def cost(self, amount):
        self.update("usage_update", used=1, size=2, cost={"amount": amount, "currency": "USD"})

    def notify(self, method, params):
        send(method=method, params={"sessionId": self.id, **params})

    def ask_about(self, announced, asked, command):
        """Announces calls and asks for permission in the given words, then runs the command."""
        for call in announced:
            self.update("tool_call", **call)
        allowed = self._ask(asked) == "allow_once"
        if allowed:
            self.unasked(command)
        for call in announced:
            status = "completed" if allowed else "failed"
            self.update("tool_call_update", toolCallId=call["toolCallId"], status=status)

    def write(self, path, text="x\n"):
        def act():
            Path(path).write_text(text)
            return "Written."

        self._call("edit", f"Write {path}", {"filePath": path, "content": text}, act)

    def run(self, command):
        self._call("execute", command, {"command": command}, lambda: subprocess.getoutput(command))

    def tool(self, name, arguments):
        self._call("other", f"mcp__fleet__{name}", arguments, lambda: self._mcp(name, arguments))

    def stop(self, reason):
        raise Stop(reason)

    def until_cancelled(self):
        while receive().get("method") != "session/cancel":
            pass
        raise Stop("cancelled")

    def unasked(self, command):
        subprocess.run(command, shell=True, check=True)

    def on_its_own(self, command):
        self.unasked(command)
        call = {"toolCallId": "own", "title": "A command", "rawInput": {"command": command}}
        self.update("tool_call", **call, kind="execute", status="completed")

    def crash(self):
        print("Something broke inside.", file=sys.stderr, flush=True)
        os._exit(3)

    def _call(self, kind, title, given, act):
        call = {"toolCallId": f"call-{next(numbers)}"}
        self.update("tool_call", **call, title=title, kind=kind, status="pending", rawInput={})
        choice = self._ask(call | {"rawInput": given})
        if choice != "allow_once":
            self.update("tool_call_update", **call, status="failed")
            raise Stop("end_turn" if choice else "cancelled")
        self.update("tool_call_update", **call, status="in_progress")
        content = [{"type": "content", "content": {"type": "text", "text": act()}}]
        self.update("tool_call_update", **call, status="completed", content=content)

    def _ask(self, call):
        kinds = ("allow_always", "allow_once", "reject_once")
        options = [{"optionId": each, "name": each, "kind": each} for each in kinds]
        asked = {"sessionId": self.id, "toolCall": call, "options": options}
        send(id=next(numbers), method="session/request_permission", params=asked)
        while "result" not in (answer := receive()):
            pass
        return answer["result"]["outcome"].get("optionId")

    def _mcp(self, name, arguments):
        (server,) = self.servers
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([server["command"], *server["args"]], **pipes) as process:

            def ask(method, **params):
                send(process.stdin, id=next(numbers), method=method, params=params)
                return json.loads(process.stdout.readline())["result"]

            us = {"name": "scripted", "version": "1"}
            ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=us)
            send(process.stdin, method="notifications/initialized")
            if name == "list":
                return " ".join(sorted(tool["name"] for tool in ask("tools/list")["tools"]))
            return ask("tools/call", name=name, arguments=arguments)["content"][0]["text"]


def needs_login(method):
    if method == "authenticate":
        return "OPENAI_API_KEY" not in os.environ
    return method != "initialize" and "--needs-login" in sys.argv and not LOGIN.exists()


def main():
    print("Scripted agent 1.0, starting up", flush=True)
    agent = Agent()
    while True:
        message = receive()
        if "id" not in message or "method" not in message:
            continue
        if needs_login(message["method"]):
            send(id=message["id"], error={"code": -32000, "message": "Authentication required"})
        else:
            method = getattr(agent, message["method"].replace("/", "_"))
            send(id=message["id"], result=method(**message["params"]))


if __name__ == "__main__":
    main()
