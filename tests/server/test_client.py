"""Where the client will send a token, and what it makes of servers that are not orgmem."""

import subprocess
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

import orgmem
from orgmem.api.client import connect, server_url
from tests.redis_servers import free_port


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Memory.Example.com", "https://memory.example.com"),
        (" https://example.com/orgmem/mcp/ ", "https://example.com/orgmem"),
        ("http://localhost:8080/", "http://localhost:8080"),
        ("http://[::1]:8080", "http://[::1]:8080"),
        ("localhost:8080", "http://localhost:8080"),
    ],
)
def test_an_address_is_understood_as_people_paste_it(typed, meant):
    assert server_url(typed) == meant


@pytest.mark.parametrize(
    "typed",
    [
        "http://example.com",
        "http://localhost.example.com",
        "http://127.0.0.1@example.com",
        "https://user:word@example.com",
        "redis://localhost",
        "https://example.com:port",
        "",
    ],
)
def test_an_address_that_could_expose_the_token_is_refused(typed):
    with pytest.raises(orgmem.InvalidInput):
        server_url(typed)


async def test_no_server_is_an_error_and_not_an_empty_memory():
    async with connect(f"http://127.0.0.1:{free_port()}", "token") as memory:
        with pytest.raises(orgmem.Unreachable, match="does not answer"):
            await memory.list()


@pytest.mark.parametrize("status", [200, 307, 404, 502])
async def test_another_kind_of_server_is_an_error_and_is_never_followed(status, monkeypatch):
    asked = []

    async def answer(request):
        asked.append(request.raw_path)
        return web.json_response({"entries": []}, status=status, headers={"Location": "/moved"})

    async with RawTestServer(answer) as other:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
        monkeypatch.setenv("no_proxy", "")
        async with connect(str(other.make_url("")), "token") as memory:
            with pytest.raises(orgmem.Unreachable):
                await memory.get("A/../b?")

    assert asked == ["/v1/entries/a_b"]


async def test_a_missing_certificate_file_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))

    with pytest.raises(orgmem.Misconfigured, match="SSL_CERT_FILE"):
        async with connect(f"https://127.0.0.1:{free_port()}", "token"):
            pass


def test_the_client_loads_none_of_the_servers_libraries():
    code = "import sys, orgmem.api.client; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"fastapi", "starlette", "mcp", "redis", "numpy"} & set(loaded)
