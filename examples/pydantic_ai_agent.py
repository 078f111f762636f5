"""One Pydantic AI agent for many users, with a memory for each. A line of input is one turn.

    pip install 'pydantic-ai-slim[openai]'
    export OPENAI_API_KEY=... OPENAI_MODEL=...    # and OPENAI_BASE_URL, for another endpoint
    echo "anna@example.com: I moved to Berlin." | python examples/pydantic_ai_agent.py

It uses the local store, or the server in SINAN_URL with the workspace key in SINAN_KEY.
"""

import asyncio
import os
import sys
from dataclasses import dataclass

from pydantic_ai import Agent, RunContext, Tool
from pydantic_ai.models.openai import OpenAIChatModel

from sinan import AsyncSinan

memory = AsyncSinan()
histories: dict[str, list] = {}


@dataclass
class Turn:
    user: str
    context: str


def as_agent_tool(tool) -> Tool[Turn]:
    async def call(run: RunContext[Turn], /, **arguments) -> str:
        # The user comes from the application, never from the model.
        return await memory.call_tool(tool.name, arguments, user=run.deps.user)

    return Tool.from_schema(call, tool.name, tool.description, tool.parameters, takes_ctx=True)


def context_of_turn(run: RunContext[Turn]) -> str:
    return run.deps.context


async def make_agent() -> Agent[Turn]:
    return Agent(
        OpenAIChatModel(os.environ["OPENAI_MODEL"]),
        deps_type=Turn,
        # Unlike a system prompt, an earlier turn's instructions are not sent again.
        instructions=[await memory.discipline(), context_of_turn],
        tools=[as_agent_tool(tool) for tool in await memory.tools()],
    )


async def answer(agent: Agent[Turn], user: str, text: str) -> str:
    turn = Turn(user, await memory.context(text, user=user))
    result = await agent.run(text, deps=turn, message_history=histories.get(user))
    histories[user] = result.all_messages()
    await memory.add(text, reply=result.output, user=user)
    return result.output


async def main() -> None:
    agent = await make_agent()
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(await answer(agent, *line.strip().split(": ", 1)))


if __name__ == "__main__":
    asyncio.run(main())
