"""Gives your own OpenAI assistant the team's memory: python openai_assistant.py "QUESTION"."""

import asyncio
import os
import sys

from openai import AsyncOpenAI

import orgmem


async def answer(question: str) -> str:
    async with orgmem.connect() as memory, AsyncOpenAI() as openai:
        known = await memory.context(question)
        reply = await openai.responses.create(
            model=os.environ["ORGMEM_MODEL"], instructions=known, input=question, store=False
        )
    return reply.output_text


if __name__ == "__main__":
    print(asyncio.run(answer(" ".join(sys.argv[1:]))))
