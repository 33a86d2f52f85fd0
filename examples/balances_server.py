"""A read-only MCP server that gives native and ERC-20 balances on EVM chains.

Each chain is named by a variable, under `env` in the tools file:

    RPC_URL_BASE=https://…              its JSON-RPC endpoint
    TOKENS_BASE=USDC=0x…,WETH=0x…       the tokens to read besides the native coin
    COIN_POLYGON=POL                    the native coin, where that is not ETH

An endpoint's URL often holds a key, so no result, error or log repeats it or the endpoint's words.
"""

import asyncio
import os
import re
from dataclasses import dataclass, field

import httpx2
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

BALANCE_OF, DECIMALS = "0x70a08231", "0x313ce567"
NATIVE_DECIMALS = 18
MAX_DECIMALS = 77  # a uint256 has no more digits
TIMEOUT_SECONDS = 10
ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")


class Unread(Exception):
    """Why a figure could not be read, in our own words."""


@dataclass(frozen=True)
class Chain:
    name: str
    url: str = field(repr=False)
    coin: str
    tokens: dict[str, str]  # contract addresses by symbol

    async def number(self, http: httpx2.AsyncClient, method: str, *params: object) -> int:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        try:
            response = await http.post(self.url, json=request)
        except (httpx2.HTTPError, httpx2.InvalidURL):
            raise Unread("the endpoint cannot be reached") from None
        if response.status_code != 200:
            raise Unread(f"the endpoint answered HTTP {response.status_code}")
        try:
            result = response.json()["result"]
            if result == "0x":
                raise Unread("there is no such token on this chain")
            return int(result[:66], 16)
        except (ValueError, KeyError, TypeError):
            raise Unread(f"the endpoint refused {method}") from None


def configured_chains() -> dict[str, Chain]:
    chains = {}
    for variable, url in sorted(os.environ.items()):
        if (name := variable.removeprefix("RPC_URL_")) != variable and url:
            listed = filter(str.strip, os.environ.get(f"TOKENS_{name}", "").split(","))
            pairs = (each.partition("=") for each in listed)
            tokens = {symbol.strip(): contract.strip() for symbol, _, contract in pairs}
            coin = os.environ.get(f"COIN_{name}", "ETH")
            chains[name.lower()] = Chain(name.lower(), url, coin, tokens)
    return chains


def exactly(units: int, decimals: int) -> str:
    whole, fraction = divmod(units, 10**decimals)
    return f"{whole:,}.{fraction:0{decimals}}".rstrip("0").rstrip(".")


async def balances_on(chain: Chain, address: str, token: str | None) -> str:
    """Every figure is read at one block."""

    async def token_balance(symbol: str, contract: str) -> str:
        try:
            if not ADDRESS.fullmatch(contract):
                raise Unread("no contract address is set for it")
            units, decimals = [
                await chain.number(http, "eth_call", {"to": contract, "data": data}, hex(block))
                for data in (BALANCE_OF + address[2:].lower().zfill(64), DECIMALS)
            ]
            if decimals > MAX_DECIMALS:
                raise Unread("it is not an ERC-20 token")
        except Unread as cause:
            return f"{symbol} was not read: {cause}"
        return f"{exactly(units, decimals)} {symbol}"

    tokens = chain.tokens
    if token and token.upper() != chain.coin.upper():
        named = {s: c for s, c in tokens.items() if token.lower() in (s.lower(), c.lower())}
        tokens = named or {f"token {token}": token}
    try:
        async with httpx2.AsyncClient(timeout=TIMEOUT_SECONDS) as http:
            chain_id = await chain.number(http, "eth_chainId")
            block = await chain.number(http, "eth_blockNumber")
            native = await chain.number(http, "eth_getBalance", address, hex(block))
            held = await asyncio.gather(*map(token_balance, tokens, tokens.values()))
    except Unread as cause:
        return f"{chain.name} was not read: {cause}."
    figures = "; ".join([f"{exactly(native, NATIVE_DECIMALS)} {chain.coin}", *held])
    return f"{chain.name} (chain id {chain_id}) at block {block}: {figures}."


# At any lower level, the HTTP client logs each URL.
server = MCPServer("balances", log_level="WARNING")


@server.tool()
async def get_balance(address: str, chain: str | None = None, token: str | None = None) -> str:
    """Live native and token balances of a 0x address, on every chain set up or on one.

    `token` is a symbol, or a token's contract address.
    """
    chains = configured_chains()
    if not chains:
        raise ToolError("No chain is set up. The tools file needs an RPC_URL_<CHAIN> under `env`.")
    if not ADDRESS.fullmatch(address):
        raise ToolError("The address must be 0x and 40 hex digits. Names are not resolved.")
    if chain and chain.lower() not in chains:
        raise ToolError(f"That chain is not set up. These are: {', '.join(chains)}.")
    wanted = [chains[chain.lower()]] if chain else chains.values()
    lines = await asyncio.gather(*(balances_on(each, address, token) for each in wanted))
    return "\n".join([f"Balances of {address}:", *lines])


if __name__ == "__main__":
    server.run()
