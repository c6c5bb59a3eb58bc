"""A model server on loopback, whose replies are scripted for each card's title.

It speaks several APIs. Scripts and tests see every request in the form of Chat Completions.
"""

import json
import re
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

from subagents.inference.retries import CONTROL_TEXT
from tests.support import chat_api, gemini_api, messages_api, responses_api

PATIENCE = 60
_APIS = {
    "/responses": responses_api,
    "/messages": messages_api,
    ":streamGenerateContent": gemini_api,
}


@dataclass
class Step:
    calls: list = field(default_factory=list)
    text: str = ""
    # None breaks the stream off. One that Chat Completions lacks goes to Anthropic as it is.
    finish_reason: str | None = "tool_calls"
    status: int = 200
    headers: dict = field(default_factory=dict)
    # Sent as they are, before the rest: deltas in Chat Completions, whole events in the others.
    deltas: list = field(default_factory=list)
    thought: str = ""
    # An error's `code`. In Messages it is its `type`, or else in its `details`.
    code: str | None = None
    # The stream stalls before its end, until this is set or the server stops.
    stall: threading.Event | None = None

    def __add__(self, other):
        return Step(self.calls + other.calls)


def call(tool, /, **arguments):
    return Step([(tool, json.dumps(arguments))])


def text(said, finish_reason="stop", **more):
    return Step(text=said, finish_reason=finish_reason, **more)


def write(path, content="x\n"):
    return call("write", path=path, content=content)


def bash(command, **more):
    return call("bash", command=command, **more)


def finish(summary="Did it."):
    return call("finish", summary=summary)


def after(action, step):
    """A step that first does something on the server's thread, such as waiting."""

    def act(_request):
        assert action() is not False
        return step

    return act


def together(count):
    """Wraps steps so that none is given until `count` cards have asked for theirs."""
    barrier = threading.Barrier(count, timeout=PATIENCE)
    return lambda step: after(barrier.wait, step)


def title_of(request):
    """A card's title, or the kind of a request that is not a card's own."""
    # An external agent may put a message of its own before the card.
    said = [each["content"] for each in request["messages"] if each["role"] == "user"]
    if "tools" not in request:
        return "summary"
    opening = "\n".join(map(chat_api.text_of, said))
    kinds = {"Its question: ": "helper", "The card: ": "reviewer", "The goal: ": "plan"}
    found = re.search(rf"^(Your task: |{'|'.join(kinds)})(.*)$", opening, re.MULTILINE)
    return kinds.get(found[1], found[2])


def in_order(*steps):
    """A script that goes by the number of requests, whatever has become of the conversation."""
    left = list(steps)

    def next_step(request):
        step = left.pop(0) if len(left) > 1 else left[0]
        return step(request) if callable(step) else step

    return [next_step]


def tokens_in(request):
    """A scripted tokenizer: four characters to a token."""
    return len(json.dumps([request.get("tools"), request["messages"]])) // 4


class ScriptedServer(ThreadingHTTPServer):
    """A card's nth reply is its nth step. Past the end of its script, the last step repeats."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = [{"id": "scripted", "max_model_len": 32768}]
        self.usage = {"prompt_tokens": 100, "completion_tokens": 10}
        self.usage["prompt_tokens_details"] = {"cached_tokens": 60}
        self.scripts = {}
        self.trial = call("ready", answer="yes")
        self.trials = []
        # Its answer when fleet tests whether the server fails without a card too.
        self.control = Step(text="Ready.", finish_reason="stop")
        # What it answers beside the OpenAI routes, by path.
        self.routes = {}
        # With a window, it counts tokens and refuses a prompt that does not fit.
        self.window = None
        self.overflows = 0
        self.requests = []
        # Each body as it came, refused or not, in step with `headers`.
        self.raw = []
        self.refusals = []
        self.stalls = []
        self.asked = threading.Condition()
        self.headers = []
        self.errors = []
        self._is_stopping = False
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def server_bind(self):
        TCPServer.server_bind(self)  # HTTPServer's would also look up the host's name
        self.server_port = self.server_address[1]

    def _accept(self):
        """Unlike `serve_forever`, this does not poll, so it is free while idle and ends at once."""
        while not self._is_stopping:
            self.handle_request()

    def stop(self):
        if not self._is_stopping:
            self._is_stopping = True
            socket.create_connection(self.server_address).close()
            self._accepting.join()
        for stall in self.stalls:
            stall.set()
        self.server_close()

    def handle_error(self, request, client_address):
        """A runner that is stopped hangs up in mid-reply."""

    def requests_of(self, title):
        return [request for request in self.requests if title_of(request) == title]

    def results(self, title):
        """The tool results that the card's model has been sent."""
        messages = self.requests_of(title)[-1]["messages"]
        return [message["content"] for message in messages if message["role"] == "tool"]

    def usage_of(self, request, step):
        if not self.window:
            return self.usage
        said = len(f"{step.text}{step.calls}") // 4
        return {"prompt_tokens": tokens_in(request), "completion_tokens": said}

    def step_for(self, request):
        if [tool["function"]["name"] for tool in request.get("tools", ())] == ["ready"]:
            self.trials.append(request)
            return self.trial(request) if callable(self.trial) else self.trial
        if request["messages"][-1]["content"] == CONTROL_TEXT:
            return self.control
        _check_well_formed(request["messages"])
        if self.window and tokens_in(request) + request.get("max_tokens", 1) > self.window:
            self.overflows += 1
            return Step(status=400, text=f"This model's maximum context length is {self.window}")
        with self.asked:
            self.requests.append(request)
            self.asked.notify_all()
        script = self.scripts[title_of(request)]
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        step = script[min(turn, len(script) - 1)]
        return step(request) if callable(step) else step


def _check_well_formed(messages):
    """As strict as hosted APIs are: each call has JSON arguments, and one result right after it."""
    unanswered = []
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] == unanswered.pop(0)
            continue
        assert not unanswered
        for each in message.get("tool_calls", ()):
            assert isinstance(json.loads(each["function"]["arguments"]), dict)
            unanswered.append(each["id"])
    assert not unanswered


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        routes = {"/v1/models": {"data": self.server.models}, **self.server.routes}
        found = routes.get(self.path.partition("?")[0])
        self._send(
            404 if found is None else 200, found if isinstance(found, str) else json.dumps(found)
        )

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if path in self.server.routes:
            self._send(200, json.dumps(self.server.routes[path](body)))
            return
        self.server.headers.append(self.headers)
        self.server.raw.append(body)
        api = next((api for end, api in _APIS.items() if path.endswith(end)), chat_api)
        request, step = self._decide(api, body)
        if step.status != 200:
            self._send(step.status, json.dumps(api.error(step)), **step.headers)
            return
        reply = step, body, len(request["messages"]), self.server.usage_of(request, step)
        if api is chat_api and not body.get("stream"):
            self._send(200, json.dumps(chat_api.whole(*reply)))
        else:
            self._stream(step, *api.stream(*reply))

    def _decide(self, api, body):
        try:
            request = api.to_chat(body)
            return request, self.server.step_for(request)
        except chat_api.Refused as refusal:
            self.server.refusals.append(str(refusal))
            return None, Step(status=400, text=str(refusal))
        except Exception as error:
            self.server.errors.append(error)
            return None, Step(status=400, text=f"The script broke: {error!r}")

    def _stream(self, step, frames, ending):
        self._send(200, "".join(frames), "text/event-stream")
        if step.stall:
            with self.server.asked:
                self.server.stalls.append(step.stall)
                self.server.asked.notify_all()
            step.stall.wait()
        if step.finish_reason:
            self.wfile.write("".join(ending).encode())

    def _send(self, status, body, kind="application/json", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())
