"""An assistant's chats, and what the stand-in LLM makes of the things that are said in them."""

import threading
from contextlib import contextmanager

from tests.judging.standin import judged
from tests.support.team import Team, ok

MUNICH, BERLIN, ROME = "I live in Munich.", "We moved to Berlin.", "I settled in Rome."
STEAK, VEGETARIAN, AGAIN = "I love a ribeye.", "I'm vegetarian now.", "No meat for me, as ever."
DECISION, CHINESE = "We agreed to release on Tuesdays.", "我对花生过敏。"
#: The summary of each quote.
FACTS = {
    MUNICH: "{} lives in Munich",
    BERLIN: "{} lives in Berlin",
    ROME: "{} has settled in Rome",
    STEAK: "{} loves a ribeye",
    VEGETARIAN: "{} is vegetarian",
    AGAIN: "{} eats no meat",
    DECISION: "The team releases on Tuesdays",
    CHINESE: "{}对花生过敏",
}
_REPLACED = [("Munich", "Berlin"), ("Berlin", "Rome"), ("Munich", "Rome"), ("ribeye", "vegetarian")]
_REPEATED = [("vegetarian", "no meat")]


def extract(asked):
    return {
        "memories": [
            {
                "message": int(number),
                "quote": quote,
                "summary": summary.format(asked["speaker"]),
                "about": "team" if quote == DECISION else "speaker",
            }
            for number, text in asked["messages"].items()
            for quote, summary in FACTS.items()
            if quote in text
        ]
    }


def compare(asked):
    def pairs(words):
        return [
            [a["number"], b["number"]]
            for a in asked["memories"]
            for b in asked["memories"]
            if any(first in a["text"] and second in b["text"] for first, second in words)
        ]

    return {"replaced": pairs(_REPLACED), "repeated": pairs(_REPEATED)}


def teach(llm):
    llm.on_messages, llm.on_list = extract, compare
    return llm


def furnished(http):
    team = Team(http)
    for chat in ("chat", "chat-2"):
        team.session(chat, "bot", "anna", closed=True)
    team.session("group", "bot", "anna", "ben", closed=True)
    switch(team, learning=True)
    return team


def switch(team, **settings):
    ok(team.app.v1("PATCH", "/settings", settings))


def tell(team, text, session="chat", by="anna", **more):
    """Returns the message's id, once it has been learned from."""
    id_ = team[by].say(session, text, **more)
    judged(team)
    return id_


def together(team, *texts, session="chat", by="anna", **metadata):
    """Posts them in one commit, so that one prompt has them all. Returns their ids."""
    messages = [{"peer_id": by, "content": text, "metadata": metadata} for text in texts]
    posted = ok(team.app.v3("POST", f"/sessions/{session}/messages", {"messages": messages}))
    return [message["id"] for message in posted]


def memory_with(client, word):
    every = ok(client.v1("GET", "/memories?include_retired=true&include_demoted=true"))["items"]
    (found,) = [each for each in every if word in each["text"]]
    return found


def progress(team):
    return ok(team.app.v1("GET", "/learning"))


def backfill(team, **body):
    return ok(team.app.v1("POST", "/learning/backfill", body))


def sent(llm):
    """The text of each message, each time that it was in a prompt."""
    return [text for asked in llm.asked for text in asked.get("messages", {}).values()]


@contextmanager
def held(llm, question):
    """Holds back the replies to `on_messages` or `on_list`. Gives a wait for such a prompt."""
    arrived, released, reply = threading.Event(), threading.Event(), getattr(llm, question)

    def late(asked):
        arrived.set()
        released.wait(60)
        return reply(asked)

    def in_flight():
        assert arrived.wait(60)

    setattr(llm, question, late)
    try:
        yield in_flight
    finally:
        released.set()
