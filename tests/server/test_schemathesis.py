"""Generated requests, valid and not. docs/http-api.md has the command for a long run."""

import asyncio

import schemathesis
from hypothesis import given as for_all
from hypothesis import settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

CHECKS = [not_a_server_error, response_schema_conformance, status_code_conformance]


async def test_no_request_draws_a_server_error_or_an_undocumented_answer(server, given, token_of):
    await given(a="one", b="two")
    headers, tried = {"Authorization": f"Bearer {await token_of()}"}, set()

    def attempt_all():
        schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
        for found in schema.get_all_operations():
            for mode in GenerationMode if found.ok().path != "/healthz" else ():
                attempt(found.ok(), mode)

    def attempt(operation, mode):
        @settings(max_examples=6)
        @for_all(operation.as_strategy(mode))
        def one(case):
            case.call_and_validate(headers=headers, checks=CHECKS)
            tried.add(operation.label)

        one()

    await asyncio.to_thread(attempt_all)

    assert len(tried) == 12
