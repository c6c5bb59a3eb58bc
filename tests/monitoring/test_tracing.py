"""A run's trace, with the SDK and OTLP real, and a scripted model."""

import threading

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from board.errors import EnvironmentProblem
from board.events import RunAborted
from fleet.monitoring import collector, exporter
from tests.support.scripted_server import PATIENCE, bash, call, finish, write

TRACE = "0af7651916cd43dd8448eb211c80319c"


def spans_in(bodies):
    resources = [r for b in bodies for r in ExportTraceServiceRequest.FromString(b).resource_spans]
    return [span for each in resources for scope in each.scope_spans for span in scope.spans]


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


def test_a_run_is_one_trace_with_tokens_and_no_text(project, listener, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://{listener.address}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=PRIVATE-KEY")
    monkeypatch.setenv("TRACEPARENT", f"00-{TRACE}-b7ad6b7169203331-01")
    project.configure('verify = "echo PRIVATE"')
    steps = [write("PRIVATE", "PRIVATE"), call("read", path="PRIVATE-2"), bash("env > seen")]
    project.add("a", "--body", "PRIVATE", steps=[*steps, finish("PRIVATE")])
    project.add("b", steps=[call("ask", question="PRIVATE?")])
    project.fleet("run", code=3)

    assert b"PRIVATE" not in b"".join(listener.bodies) and "OTEL_" not in project.text("seen")
    assert listener.headers[0]["x-team"] == "PRIVATE-KEY"
    spans = spans_in(listener.bodies)
    assert {span.trace_id.hex() for span in spans} == {TRACE}
    [run] = [span for span in spans if span.name == "invoke_workflow fleet"]
    cards = {attributes(s)["fleet.card.id"]: s for s in spans if s.name == "invoke_agent build"}
    assert {span.parent_span_id for span in cards.values()} == {run.span_id}
    assert attributes(cards["a"])["fleet.card.grade"] == "passed"
    assert attributes(cards["b"])["fleet.card.status"] == "blocked"

    own = [span for span in spans if span.parent_span_id == cards["a"].span_id]
    assert {"setup", "execute_tool write", "check echo", "merging"} <= {span.name for span in own}
    assert [span.name for span in own if span.status.code] == ["execute_tool read"]
    assert all(
        cards["a"].start_time_unix_nano <= span.start_time_unix_nano <= span.end_time_unix_nano
        for span in own
    )
    chats = [attributes(span) for span in own if span.name.startswith("chat")]
    usage = project.card("a")["usage"]
    for name, key in [
        ("input", "prompt"),
        ("cache_read.input", "cached"),
        ("output", "completion"),
    ]:
        assert sum(each[f"gen_ai.usage.{name}_tokens"] for each in chats) == usage[f"{key}_tokens"]


@pytest.mark.parametrize("fault", ["refuses", "hangs"])
async def test_a_dead_collector_is_reported_once_and_not_waited_for(listener, monkeypatch, fault):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://{listener.address}")
    listener.status, complaints = 401, []
    if fault == "hangs":
        listener.open.clear()
        monkeypatch.setattr(exporter, "EXIT_SECONDS", 0)
    async with exporter.exporting(collector.exporter().load(), None, complaints.append) as observe:
        await observe(RunAborted(130, None))
        senders = [each for each in threading.enumerate() if each.name.startswith("OtelBatch")]
    assert len(complaints) == 1 and "did not take some spans" in complaints[0]
    # One that went on retrying would draw random numbers under a later property test.
    listener.open.set()
    for each in senders:
        each.join(PATIENCE)
    assert senders and not any(each.is_alive() for each in senders)


@pytest.mark.parametrize(
    ("variables", "is_wanted"),
    [
        ("SERVICE_NAME=a", False),
        ("EXPORTER_OTLP_METRICS_ENDPOINT=a", False),
        ("EXPORTER_OTLP_ENDPOINT=a", True),
        ("EXPORTER_OTLP_TRACES_ENDPOINT=a", True),
        ("TRACES_EXPORTER=otlp", True),
        ("EXPORTER_OTLP_ENDPOINT=a TRACES_EXPORTER=none", False),
        ("EXPORTER_OTLP_ENDPOINT=a SDK_DISABLED=True", False),
    ],
)
def test_the_standard_variables_turn_it_on(monkeypatch, variables, is_wanted):
    for name, value in (each.split("=") for each in variables.split()):
        monkeypatch.setenv(f"OTEL_{name}", value)
    assert collector.is_wanted() == is_wanted


def test_a_missing_extra_and_an_unknown_protocol_are_named(monkeypatch):
    monkeypatch.setattr(collector, "entry_points", lambda **_: ())
    with pytest.raises(EnvironmentProblem, match=r"the extra \[otel\]"):
        collector.exporter()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
    with pytest.raises(EnvironmentProblem, match="http/protobuf or grpc"):
        collector.exporter()
