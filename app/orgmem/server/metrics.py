"""Prometheus metrics, counted from telemetry events. No label names a key, person or project."""

import logging
import math

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from orgmem.server.backend import NO_SLACK, OK, Backend
from orgmem.server.logs import fields_of

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 45)


class Metrics(logging.Handler):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "orgmem", registry=registry)

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(name, meaning, labels, "orgmem", registry=registry, buckets=_SECONDS)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, "orgmem", registry=registry)

        self._events = counter("events", "Logged events.", "event")
        self._turns = histogram("turn_seconds", "Chat turns, from message to reply.")
        self._model_calls = histogram("model_call_seconds", "Answered calls to the model.")
        self._tokens = counter("model_tokens", "Tokens that the model counted.", "direction")
        self._changes = counter("changes", "Committed changes.", "scope", "door")
        self._refusals = counter("refusals", "Writes that the guard or the limit stopped.", "code")
        self._errors = counter("errors", "Errors that callers were given.", "door", "code")
        self._requests = histogram("request_seconds", "HTTP requests.", "route", "status")
        self._up = gauge("up", "Whether a part works.", "part")
        self._entries = gauge("org_entries", "Entries in org memory.")
        gauge("max_entries", "Entries that a memory holds.").set(backend.org.settings.max_entries)

    def emit(self, line: logging.LogRecord) -> None:
        self._events.labels(line.msg).inc()
        match line.msg, fields_of(line):
            case "turn", {"seconds": seconds}:
                self._turns.observe(seconds)
            case "model_call", {"seconds": seconds, "input_tokens": read, "output_tokens": written}:
                self._model_calls.observe(seconds)
                self._tokens.labels("input").inc(max(read, 0))
                self._tokens.labels("output").inc(max(written, 0))
            case "commit", {"scope": scope, "door": door, "changes": changes}:
                self._changes.labels(scope, door).inc(changes)
            case "refusal", {"code": code}:
                self._refusals.labels(code).inc()
            case "slack_refusal", {"code": code}:
                self._errors.labels("slack", code).inc()
            case "agent_refusal", {"door": door, "code": code}:
                self._errors.labels(door, code).inc()
            case "request", {"route": route, "status": status, "seconds": seconds}:
                self._requests.labels(route, status).observe(seconds)

    async def scrape(self) -> bytes:
        health = await self._backend.health()
        self._up.labels("redis").set(health.redis == OK)
        if health.slack != NO_SLACK:
            self._up.labels("slack").set(health.slack == OK)
        entries = await self._backend.org_entries()
        self._entries.set(math.nan if entries is None else entries)
        return generate_latest(self._registry)
