"""An agent with memory, for any OpenAI-compatible endpoint. Each line of input is one turn.

Start `sinan serve`, make a peer's key, and run:

    export SINAN_KEY=... OPENAI_BASE_URL=http://127.0.0.1:11434/v1 OPENAI_MODEL=...
    python examples/agent_loop.py

OPENAI_API_KEY and SINAN_URL are read too, if they are set.
"""

import asyncio
import json
import os
import sys
import uuid

import httpx2  # the HTTP client that the MCP SDK uses
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

SINAN_URL = os.environ.get("SINAN_URL", "http://127.0.0.1:8700")
MOST_STEPS = 8


def http_client(key):
    return httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=300)


async def use(memory, name, arguments):
    """A refusal is a result too: it tells the model how to mend its call."""
    try:
        result = await memory.call_tool(name, json.loads(arguments or "{}"))
    except (MCPError, ValueError) as error:
        return f"The call failed: {error}"
    return result.content[0].text


async def answer(llm, memory, tools, messages):
    url = f"{os.environ['OPENAI_BASE_URL'].rstrip('/')}/chat/completions"
    for _ in range(MOST_STEPS):
        body = {"model": os.environ["OPENAI_MODEL"], "messages": messages, "tools": tools}
        response = await llm.post(url, json=body)
        message = response.raise_for_status().json()["choices"][0]["message"]
        messages.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            text = await use(memory, call["function"]["name"], call["function"]["arguments"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
    return f"(no answer after {MOST_STEPS} steps)"


async def main():
    async with (
        http_client(os.environ.get("OPENAI_API_KEY", "none")) as llm,
        http_client(os.environ["SINAN_KEY"]) as http,
        Client(streamable_http_client(f"{SINAN_URL}/mcp", http_client=http)) as memory,
    ):
        tools = [
            {
                "type": "function",
                "function": {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.input_schema,
                },
            }
            for tool in (await memory.list_tools()).tools
        ]
        messages = [{"role": "system", "content": memory.instructions}]
        conversation = str(uuid.uuid4())
        while line := await asyncio.to_thread(sys.stdin.readline):
            # The digest comes with each turn, whether or not the model thinks to ask.
            asked = json.dumps({"query": line, "conversation": conversation})
            digest = await use(memory, "memory_context", asked)
            messages.append({"role": "user", "content": f"{line}\n{digest}"})
            print(await answer(llm, memory, tools, messages))


if __name__ == "__main__":
    asyncio.run(main())
