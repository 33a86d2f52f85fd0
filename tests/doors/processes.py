"""`orgmem serve` as an operator runs it."""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp

from tests.standins.slack.delivery import until


@dataclass
class Served:
    process: asyncio.subprocess.Process
    url: str
    http: aiohttp.ClientSession

    async def request(self, token, method, path, **options):
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        async with self.http.request(method, path, headers=headers, **options) as response:
            assert response.status < 500
            return await response.text()


@asynccontextmanager
async def orgmem_serve(log, environment):
    """All that it prints goes to `log`. Leaving waits for its work in flight."""
    with log.open("wb") as output:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "orgmem", "serve", "--port", "0"),
            env=os.environ | environment,
            stdout=output,
            stderr=output,
        )

    def address():
        assert process.returncode is None, log.read_text()
        return re.search(r"Serving .* at (http://\S+) ", log.read_text())

    try:
        url = (await until(address, 60))[1]
        async with aiohttp.ClientSession(url) as http:
            yield Served(process, url, http)
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()
