"""An EVM node's JSON-RPC on loopback. It refuses what geth refuses, and anything but a read."""

import re

from aiohttp import web

ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")


class Refused(Exception):
    pass


class EvmNode:
    """`tokens` maps a contract to its decimals and balances. The URL holds a key, as most do."""

    def __init__(self, key, chain_id=1, block=19_000_001):
        self.key, self.chain_id, self.block = key, chain_id, block
        self.balances, self.tokens, self.rejections = {}, {}, []
        self.is_over_quota = False

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post(f"/v2/{self.key}", self._handle)
        self._runner = web.AppRunner(app)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v2/{self.key}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        assert not self.rejections, f"A real node would have refused: {self.rejections}"

    async def _handle(self, request):
        if request.content_type != "application/json":
            return web.Response(status=415)
        body = await request.json()
        answer = {"jsonrpc": "2.0", "id": body["id"]}
        if self.is_over_quota:
            error = {"code": -32005, "message": f"Key {self.key} is over its quota."}
            return web.json_response(answer | {"error": error})
        try:
            return web.json_response(answer | {"result": self._result(body)})
        except Refused as refusal:
            self.rejections.append(str(refusal))
            return web.json_response(answer | {"error": {"code": -32602, "message": str(refusal)}})

    def _result(self, body):
        at_head = hex(self.block)  # so a figure from "latest" could be of another block
        match body["jsonrpc"], body["method"], body["params"]:
            case "2.0", "eth_chainId", []:
                return hex(self.chain_id)
            case "2.0", "eth_blockNumber", []:
                return at_head
            case "2.0", "eth_getBalance", [who, at] if ADDRESS.fullmatch(who) and at == at_head:
                return hex(self.balances.get(who.lower(), 0))
            case "2.0", "eth_call", [{"to": to, "data": data}, at] if at == at_head:
                return self._call(to, data)
        raise Refused(str(body))

    def _call(self, to, data):
        if not ADDRESS.fullmatch(to) or not re.fullmatch(
            "0x313ce567|0x70a082310{24}[0-9a-f]{40}", data
        ):
            raise Refused(f"{to} {data}")
        if to.lower() not in self.tokens:
            return "0x"
        decimals, balances = self.tokens[to.lower()]
        return f"0x{decimals if len(data) == 10 else balances.get('0x' + data[-40:], 0):064x}"
