"""A team with a Honcho behind it, and ways to ask both for everything that was derived."""

import re
import uuid

from honcho import APIError

from tests.support.honcho_view import View, drain, eventually
from tests.support.team import ok

#: The fewest that Honcho will summarise.
SUMMARY_EVERY = 10


def marker():
    return f"MARK{uuid.uuid4().hex[:8].upper()}"


def answers(calls):
    """What the calls return, as one text. A refusal counts as an answer; an outage does not."""
    found = []
    for call in calls:
        try:
            found.append(call())
        except APIError as error:
            if error.status not in (403, 404):
                raise
            found.append(str(error))
    return repr(found)


class Scene:
    """Session `s` holds Alice and Bob, who observe each other."""

    def __init__(self, team, honcho):
        self.team, self.honcho, self.app = team, honcho, team.app
        self.view = View(honcho, team.workspace)
        self.session("s", "alice", "bob")

    def __getitem__(self, peer):
        return self.team[peer]

    def session(self, name, *members, configuration=None, **metadata):
        summary = {"summary": {"messages_per_short_summary": SUMMARY_EVERY}}
        body = {
            "id": name,
            "peers": {member: {"observe_others": True} for member in members},
            "metadata": metadata,
            "configuration": summary | (configuration or {}),
        }
        ok(self.app.v3("POST", "/sessions", body))

    def tell(self, session, by, **metadata):
        """Posts a fresh marker, and returns it. `self.last` is the message's id."""
        word = marker()
        self.last = self.app.say(session, f"The word is {word}", by=by, **metadata)
        return word

    def chatter(self, session, by, count=SUMMARY_EVERY, **metadata):
        batch = [{"peer_id": by, "content": f"ok {n}", "metadata": metadata} for n in range(count)]
        posted = ok(self.app.v3("POST", f"/sessions/{session}/messages", {"messages": batch}))
        return [message["id"] for message in posted]

    def settle(self):
        """Until Honcho has everything, and has derived all that it will."""
        drain(self.team)

        def idle():
            queue = self.view.get("/queue/status")
            return queue["completed_work_units"] == queue["total_work_units"]

        eventually(idle, 120)

    def dream(self, observer, observed=None, **more):
        self.settle()
        body = {"observer": observer, "observed": observed, "dream_type": "omni"} | more
        ok(self.app.v3("POST", "/schedule_dream", body))
        self.settle()

    def upstream(self, session):
        """Its upstream sessions' names, oldest first."""
        return [name for name in self.view.sessions() if name.startswith(f"{session}-")]

    def ask_honcho(self, peer, **body):
        """Chat, bypassing Sinan."""
        path = f"{self.view.path}/peers/{peer}/chat"
        return ok(self.honcho.post(path, json={"query": "What do you know?"} | body))["content"]

    def everything(self, client, observers=("alice", "bob"), sessions=("s",), of="alice"):
        """All that the client can get through the SDK, trying each perspective and session."""
        sdk, calls = client.sdk(), []
        for peer in map(sdk.peer, observers):
            view = peer.conclusions_of(of)
            calls += [
                lambda p=peer: p.chat("What do you know?"),
                lambda p=peer: "".join(p.chat_stream("And of them?", target=of)),
                lambda p=peer: p.representation(target=of),
                lambda p=peer: p.get_card(of),
                lambda p=peer: p.context(target=of).model_dump(),
                lambda v=view: [each.content for each in v.list()],
                lambda v=view: [each.content for each in v.query("marker")],
            ]
            for session in map(sdk.session, sessions):
                calls += [
                    lambda p=peer, s=session: p.chat("What was said?", session=s),
                    lambda p=peer, s=session: p.representation(session=s, target=of),
                    lambda p=peer, s=session: derived_part(s, of, peer_perspective=p.id),
                ]
        for session in map(sdk.session, sessions):
            calls += [lambda s=session: s.summaries(), lambda s=session: derived_part(s, of)]
        calls.append(lambda: client.v3("POST", "/conclusions/list").text)
        text = answers(calls)
        hidden = [self.view.path.rpartition("/")[2], *self.view.sessions()]
        assert [name for name in hidden if name[-12:] in text] == []
        return set(re.findall(r"MARK[A-Z0-9]+", text))


def derived_part(session, target, **options):
    context = session.context(peer_target=target, **options)
    return context.summary, context.peer_representation, context.peer_card
