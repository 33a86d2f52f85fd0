"""`orgmem`, with a ticker on its event loop that prints each late tick."""

import asyncio
import sys

_SECONDS = 0.001


def _tick(loop: asyncio.AbstractEventLoop, due: float) -> None:
    if (late := loop.time() - due) > 2 * _SECONDS:
        sys.stderr.write(f"tick late by {late}\n")
    loop.call_later(_SECONDS, _tick, loop, loop.time() + _SECONDS)


class _Ticking(asyncio.DefaultEventLoopPolicy):
    def new_event_loop(self) -> asyncio.AbstractEventLoop:
        loop = super().new_event_loop()
        loop.call_soon(_tick, loop, loop.time())
        return loop


if __name__ == "__main__":
    from orgmem.cli import main

    asyncio.set_event_loop_policy(_Ticking())
    main()
