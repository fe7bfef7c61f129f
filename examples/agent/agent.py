"""An ordinary agent: it reads a question, lets a model call an MCP server, and prints the answer.

Its arguments are the server's URL, or the command that starts it.
"""

import asyncio
import json
import sys
from typing import Any

import mcp
from openai import AsyncOpenAI

MOST_CALLS = 3


async def answer(question: str, shop: mcp.Client) -> str:
    model = AsyncOpenAI()  # it finds OPENAI_BASE_URL and OPENAI_API_KEY
    tools: list[Any] = [
        {
            "type": "function",
            "function": {
                "name": t.name,
                "description": t.description,
                "parameters": t.input_schema,
            },
        }
        for t in (await shop.list_tools()).tools
    ]
    messages: list[Any] = [{"role": "user", "content": question}]
    for _ in range(MOST_CALLS):
        done = await model.chat.completions.create(model="any", messages=messages, tools=tools)
        messages.append(reply := done.choices[0].message)
        if not reply.tool_calls:
            return reply.content or ""
        for call in reply.tool_calls:
            assert call.type == "function"
            result = await shop.call_tool(call.function.name, json.loads(call.function.arguments))
            text = "\n".join(part.text for part in result.content if part.type == "text")
            messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
    return ""


async def main(address: str, *arguments: str) -> None:
    command = mcp.StdioServerParameters(command=address, args=[*arguments])
    async with mcp.Client(address if address.startswith("http") else command) as shop:
        print(await answer(sys.stdin.read(), shop))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
