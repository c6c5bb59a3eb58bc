"""Whether the standard `OTEL_*` variables ask for a trace, and whether it can be sent."""

import os
from importlib.metadata import EntryPoint, entry_points

from board.errors import EnvironmentProblem, how_to_install

_EXPORTERS = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


def is_wanted() -> bool:
    """The SDK's default is a collector on this machine. Fleet sends only where it is told to."""
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return False
    if chosen := os.environ.get("OTEL_TRACES_EXPORTER"):
        return "otlp" in map(str.strip, chosen.lower().split(","))
    return bool(_setting("ENDPOINT"))


def protocol() -> str:
    return _setting("PROTOCOL") or "http/protobuf"


def exporter() -> EntryPoint:
    if not (name := _EXPORTERS.get(protocol())):
        raise EnvironmentProblem(
            f"Runs are not traced, since fleet cannot send OTLP as {protocol()[:40]!r}.",
            f"Set OTEL_EXPORTER_OTLP_PROTOCOL to {' or '.join(_EXPORTERS)}.",
        )
    for found in entry_points(group="opentelemetry_traces_exporter", name=name):
        return found
    raise EnvironmentProblem(
        "Runs are not traced, since fleet is installed without OpenTelemetry.",
        f"{how_to_install('otel')}\nOr set OTEL_TRACES_EXPORTER=none.",
    )


def _setting(name: str) -> str:
    names = f"OTEL_EXPORTER_OTLP_TRACES_{name}", f"OTEL_EXPORTER_OTLP_{name}"
    return next(filter(None, map(os.environ.get, names)), "").strip()
