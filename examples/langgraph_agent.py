"""One LangGraph agent for many users, with a memory for each. A line of input is one turn.

    pip install langgraph langchain-openai
    export OPENAI_API_KEY=... OPENAI_MODEL=...    # and OPENAI_BASE_URL, for another endpoint
    echo "anna@example.com: I moved to Berlin." | python examples/langgraph_agent.py

It uses the local store, or the server in SINAN_URL with the workspace key in SINAN_KEY.
"""

import os
import sys
from dataclasses import dataclass

from langchain_core.messages import SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime

from sinan import Sinan

memory = Sinan()
discipline = memory.discipline()
model = ChatOpenAI(model=os.environ["OPENAI_MODEL"]).bind_tools(
    [tool.model_dump() for tool in memory.tools()]
)


@dataclass
class Turn:
    """It is not part of the state, so no checkpoint keeps an old context."""

    user: str
    context: str


def think(state: MessagesState, runtime: Runtime[Turn]):
    system = SystemMessage(f"{discipline}\n{runtime.context.context}")
    return {"messages": [model.invoke([system, *state["messages"]])]}


def use_tools(state: MessagesState, runtime: Runtime[Turn]):
    user = runtime.context.user  # from the application, never from the model
    return {
        "messages": [
            ToolMessage(
                memory.call_tool(call["name"], call["args"], user=user), tool_call_id=call["id"]
            )
            for call in state["messages"][-1].tool_calls
        ]
    }


def next_step(state: MessagesState):
    return "use_tools" if state["messages"][-1].tool_calls else END


agent = (
    StateGraph(MessagesState, context_schema=Turn)
    .add_node(think)
    .add_node(use_tools)
    .add_edge(START, "think")
    .add_conditional_edges("think", next_step)
    .add_edge("use_tools", "think")
    .compile(checkpointer=InMemorySaver())
)


def answer(user: str, text: str) -> str:
    turn = Turn(user, memory.context(text, user=user))
    thread = {"configurable": {"thread_id": user}}
    reply = agent.invoke({"messages": [("user", text)]}, thread, context=turn)["messages"][-1].text
    memory.add(text, reply=reply, user=user)
    return reply


if __name__ == "__main__":
    for line in sys.stdin:
        print(answer(*line.strip().split(": ", 1)))
