"""One agent of the OpenAI Agents SDK, with a memory for each user. A line of input is one turn.

    pip install openai-agents
    export OPENAI_API_KEY=... OPENAI_MODEL=...    # and OPENAI_BASE_URL, for another endpoint
    echo "anna@example.com: I moved to Berlin." | python examples/openai_agents_sdk.py

It uses the local store, or the server in SINAN_URL with the workspace key in SINAN_KEY.
"""

import asyncio
import os
import sys
from dataclasses import dataclass

from agents import (
    Agent,
    FunctionTool,
    RunContextWrapper,
    Runner,
    set_default_openai_api,
    set_tracing_disabled,
)

from sinan import AsyncSinan

set_tracing_disabled(True)  # or users' memories would also go to OpenAI's trace store
set_default_openai_api("chat_completions")  # which other endpoints have too

memory = AsyncSinan()
histories: dict[str, list] = {}


@dataclass
class Turn:
    user: str
    context: str


def as_function_tool(tool) -> FunctionTool:
    async def call(run: RunContextWrapper[Turn], arguments: str) -> str:
        # The user comes from the application, never from the model.
        return await memory.call_tool(tool.name, arguments, user=run.context.user)

    return FunctionTool(
        tool.name, tool.description, tool.parameters, call, strict_json_schema=False
    )


async def make_agent() -> Agent[Turn]:
    discipline = await memory.discipline()
    return Agent[Turn](
        name="Assistant",
        model=os.environ["OPENAI_MODEL"],
        instructions=lambda run, _agent: f"{discipline}\n{run.context.context}",
        tools=[as_function_tool(tool) for tool in await memory.tools()],
    )


async def answer(agent: Agent[Turn], user: str, text: str) -> str:
    turn = Turn(user, await memory.context(text, user=user))
    said = [*histories.get(user, []), {"role": "user", "content": text}]
    result = await Runner.run(agent, said, context=turn)
    histories[user] = result.to_input_list()
    await memory.add(text, reply=result.final_output, user=user)
    return result.final_output


async def main() -> None:
    agent = await make_agent()
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(await answer(agent, *line.strip().split(": ", 1)))


if __name__ == "__main__":
    asyncio.run(main())
