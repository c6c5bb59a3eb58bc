"""Sends a run's spans to the collector in batches, from a thread of the SDK's."""

import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from board.concurrency import cut_short, in_daemon_thread, uninterruptible
from board.errors import EnvironmentProblem
from board.events import Event
from board.store import Store
from fleet.monitoring.tracing import RunTrace

# How long the run's end waits for the collector.
EXIT_SECONDS = 2.0

# It would print each retry, and quote a header that it cannot parse.
logging.getLogger("opentelemetry").addHandler(logging.NullHandler())


class _Reporting(SpanExporter):
    """Reports the first failure of the exporter that it wraps."""

    def __init__(self, exporter: SpanExporter, complain: Callable[[str], None]) -> None:
        self._exporter, self._complain = exporter, complain
        self._has_failed = False

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        result = SpanExportResult.FAILURE
        with suppress(Exception):  # gRPC raises on a header that it cannot send
            result = self._exporter.export(spans)
        if result is SpanExportResult.FAILURE:
            self.fail()
        return result

    def shutdown(self) -> None:
        self._exporter.shutdown()

    def fail(self) -> None:
        if not self._has_failed:
            self._has_failed = True
            self._complain(
                "The OpenTelemetry collector did not take some spans. "
                "Check the endpoint, protocol and headers in OTEL_EXPORTER_OTLP_*."
            )


@asynccontextmanager
async def exporting(
    new_exporter: Callable[[], SpanExporter], store: Store, complain: Callable[[str], None]
) -> AsyncIterator[Callable[[Event], Awaitable[None]]]:
    """The provider is not made the global one, so libraries' spans, which hold text, stay out."""
    try:
        exporter = _Reporting(new_exporter(), complain)
        resource = Resource.create({SERVICE_NAME: "fleet"}).merge(OTELResourceDetector().detect())
        provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        provider.add_span_processor(BatchSpanProcessor(exporter))
    except Exception as error:  # each setting has its own kind
        raise EnvironmentProblem(
            f"Runs are not traced, since OpenTelemetry refused its settings: {error}",
            "Correct the OTEL_* variables.",
        ) from None
    carrier = {name: os.environ.get(name.upper(), "") for name in ("traceparent", "tracestate")}
    parent = TraceContextTextMapPropagator().extract(carrier)
    trace = RunTrace(provider.get_tracer("fleet"), store, parent)

    async def flush() -> None:
        async with cut_short(EXIT_SECONDS) as wait:
            await in_daemon_thread(provider.shutdown)
        if wait.expired():
            exporter.fail()

    try:
        yield trace.observe
    finally:
        trace.end()
        await uninterruptible(flush())
