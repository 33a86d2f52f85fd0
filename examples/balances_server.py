"""An MCP server with MADE-UP balances, to show the assistant putting memory to use.

It reads no chain. To try it: ORGMEM_TOOLS_FILE=examples/balances.json orgmem chat
"""

from random import Random

from mcp.server import MCPServer

server = MCPServer("balances")


@server.tool()
def get_balance(address: str) -> str:
    """The token balances of a wallet address. The figures are made up, for demonstration."""
    draw = Random(address.lower())
    return (
        f"Made-up example balances for {address}: "
        f"{draw.uniform(10, 900):.2f} ETH and {draw.randrange(10_000, 5_000_000):,} USDC."
    )


if __name__ == "__main__":
    server.run()
