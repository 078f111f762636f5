"""The stand-in's LLM: it repeats each word starting with MARK that the real one would be shown."""

import json
import uuid
from datetime import UTC, datetime

from tests.support.honcho_state import MARKER, Session, Status, W, checked, page, route

FOCUS = "search_query search_top_k search_max_distance include_most_frequent max_conclusions"


def markers(*shown):
    return list(dict.fromkeys(MARKER.findall(str(shown))))


def seen(*shown):
    return "Markers seen: " + (" ".join(markers(shown)) or "none")


def matches(row, filters):
    def holds(name, wanted):
        if name in ("AND", "OR", "NOT"):
            found = [matches(row, each) for each in wanted]
            return {"AND": all(found), "OR": any(found) or not found, "NOT": not any(found)}[name]
        wanted = wanted["in"] if isinstance(wanted, dict) else wanted
        return row[name] in wanted if isinstance(wanted, list | tuple) else row[name] == wanted

    return all(holds(*each) for each in (filters or {}).items())


def allowlist(body):
    return (body.get("filters") or {}).get("session_id")


class Deriver:
    def switch(self, w, s, name, key="enabled", default=True, message=None):
        workspace = self.workspaces[w]
        session = workspace.sessions.get(s, Session())
        for configuration in (message, session.configuration, workspace.configuration):
            if (value := ((configuration or {}).get(name) or {}).get(key)) is not None:
                return value
        return default

    def derive(self, w, s, message):
        workspace, author = self.workspaces[w], message["peer_id"]
        session = workspace.sessions[s]
        observed = session.members[author].get("observe_me")
        if observed is None:
            observed = workspace.peers[author].get("observe_me") is not False
        if observed and self.switch(w, s, "reasoning", message=message.get("configuration")):
            session.work_units += 1
            # The deriver is also shown the message that this one replies to, whatever its switches.
            before = [each for each in session.messages[-2:-1] if each["peer_id"] != author]
            for marker in markers([each["content"] for each in (*before, message)]):
                for name, switches in session.members.items():
                    if name == author or switches.get("observe_others"):
                        self.conclude(w, name, author, s, f"Noted marker {marker}")
        for kind, every in (("short", 20), ("long", 60)):
            every = self.switch(w, s, "summary", f"messages_per_{kind}_summary", every)
            if len(session.messages) % every == 0 and self.switch(w, s, "summary"):
                session.work_units += 1
                text = seen([each["content"] for each in session.messages])
                session.summaries[f"{kind}_summary"] = {
                    "content": text,
                    "message_id": message["id"],
                    "summary_type": f"honcho_chat_summary_{kind}",
                    "created_at": datetime.now(UTC).isoformat(),
                    "token_count": len(text) // 4,
                }

    def conclude(self, w, observer, observed, session, content, level="explicit"):
        conclusion = {
            "id": uuid.uuid4().hex,
            "content": content,
            "observer_id": observer,
            "observed_id": observed,
            "session_id": session,
            "level": level,
            "created_at": datetime.now(UTC).isoformat(),
        }
        self.workspaces[w].conclusions.append(conclusion)
        return conclusion

    def known(self, w, observer, observed, allowed=None):
        filters = {"observer_id": observer, "observed_id": observed}
        filters |= {} if allowed is None else {"session_id": allowed, "level": "explicit"}
        return [c["content"] for c in self.existing(w).conclusions if matches(c, filters)]

    def heard(self, w, observer, session=None, allowed=None):
        """A named session is read with no check; otherwise all that the observer was ever in."""
        return [
            message["content"]
            for name, each in self.existing(w).sessions.items()
            if (name == session if session else observer in each.members)
            and (allowed is None or name in allowed)
            for message in each.messages
        ]

    @route(
        "POST",
        W + "/{}/peers/{}/chat",
        "query target session_id filters scope stream reasoning_level response_format",
    )
    def chat(self, body, query, w, p):
        workspace, target, allowed = self.workspaces[w], body.get("target") or p, allowlist(body)
        form = body.get("response_format")
        if form and form.get("type") != "object":
            raise Status(422)
        workspace.peers.setdefault(p, {})
        if target not in workspace.peers:
            raise Status(404)
        if scope := body.get("scope"):
            p = self.scope_peer(w, scope)
        text = seen(
            body["query"],
            [workspace.cards.get((p, each)) for each in (p, target)],  # whatever the allowlist
            self.known(w, p, target, allowed),
            self.heard(w, p, body.get("session_id"), workspace.scopes.get(scope, allowed)),
        )
        text = json.dumps(dict.fromkeys(form["properties"], text)) if form else text
        if not body.get("stream"):
            return {"content": text}
        pieces = [text[start : start + 5] for start in range(0, len(text), 5)]
        events = [*({"delta": {"content": each}, "done": False} for each in pieces), {"done": True}]
        return "".join(f"data: {json.dumps(event)}\n\n" for event in events)

    @route("POST", W + "/{}/chat", "query session_id scope stream reasoning_level")
    def chat_as_workspace(self, body, query, w):
        """As the SDK expects it of later servers."""
        sessions = self.existing(w).sessions.items()
        said = [each.messages for name, each in sessions if body.get("session_id", name) == name]
        return {"content": seen(said)}

    @route("POST", W + "/{}/peers/{}/representation", f"target session_id filters scope {FOCUS}")
    def representation(self, body, query, w, p):
        p = self.scope_peer(w, body["scope"]) if body.get("scope") else p
        allowed = [body["session_id"]] if body.get("session_id") else allowlist(body)
        return {"representation": "\n".join(self.known(w, p, body.get("target") or p, allowed))}

    @route("GET", W + "/{}/sessions/{}/summaries")
    def summaries(self, body, query, w, s):
        kept = self.existing(w).sessions.get(s, Session()).summaries
        return {"id": s, "short_summary": None, "long_summary": None} | kept

    @route(
        "GET",
        W + "/{}/sessions/{}/context",
        f"tokens summary peer_target peer_perspective limit_to_session {FOCUS}",
    )
    def context(self, body, query, w, s):
        session, tokens = self.existing(w).sessions.get(s, Session()), int(query.get("tokens", 1e5))
        fitting = [
            each for each in session.summaries.values() if each["token_count"] <= tokens * 0.4
        ]
        summary = max(fitting, key=lambda each: each["token_count"], default=None)
        summary = None if query.get("summary") == "false" else summary
        tokens -= summary["token_count"] if summary else 0
        messages = []
        for message in reversed(session.messages):
            if (tokens := tokens - len(message["content"]) // 4 - 1) < 0:
                break
            messages.insert(0, message)
            if summary and message["id"] == summary["message_id"]:
                break
        found = {"id": s, "messages": messages, "summary": summary}
        if target := query.get("peer_target"):
            observer = query.get("peer_perspective", target)
            allowed = [s] if query.get("limit_to_session") == "true" else None
            found["peer_representation"] = "\n".join(self.known(w, observer, target, allowed))
            found["peer_card"] = self.get_card({}, {"target": target}, w, observer)["peer_card"]
        return found

    @route("POST", W + "/{}/conclusions", "conclusions")
    def create_conclusions(self, body, query, w):
        workspace, batch = self.existing(w), checked(body["conclusions"])
        for new in batch:
            peers = {new["observer_id"], new["observed_id"]}
            if peers - workspace.peers.keys() or new.get("session_id") not in (
                None,
                *workspace.sessions,
            ):
                raise Status(404)
        return [
            self.conclude(w, c["observer_id"], c["observed_id"], c.get("session_id"), c["content"])
            for c in batch
        ]

    @route("POST", W + "/{}/conclusions/list", "filters page size reverse")
    def list_conclusions(self, body, query, w):
        found = [c for c in self.existing(w).conclusions if matches(c, body.get("filters"))]
        return page(found[::-1], query)

    @route("POST", W + "/{}/conclusions/query", "query top_k distance filters")
    def query_conclusions(self, body, query, w):
        if not all(isinstance(body["filters"].get(f), str) for f in ("observer_id", "observed_id")):
            raise Status(422)
        found = [c for c in self.existing(w).conclusions if matches(c, body["filters"])]
        words = set(body["query"].split())
        found.sort(key=lambda c: -len(words & set(c["content"].split())))
        return found[: body.get("top_k", 10)]

    @route("DELETE", W + "/{}/conclusions/{}")
    def delete_conclusion(self, body, query, w, id_):
        workspace = self.existing(w)
        workspace.conclusions = [c for c in workspace.conclusions if c["id"] != id_]

    @route("POST", W + "/{}/schedule_dream", "observer observed dream_type session_id rebuild")
    def dream(self, body, query, w):
        observer, session = body["observer"], body.get("session_id")
        observed = body.get("observed") or observer
        if self.switch(w, session, "dream"):
            found = markers(self.known(w, observer, observed), self.heard(w, observer, session))
            self.workspaces[w].cards[observer, observed] = [f"ATTRIBUTE: {m}" for m in found]
            for marker in found:
                text = f"Dream deduction about {marker}"
                # Filed under the dream's session, whichever session it was drawn from.
                self.conclude(w, observer, observed, session, text, "deductive")

    @route("GET", W + "/{}/queue/status", "session_id observer_id sender_id")
    def queue(self, body, query, w):
        """`self.in_progress` are dreams, which are counted under no session."""
        sessions = self.existing(w).sessions.items()
        chosen = [each for name, each in sessions if query.get("session_id", name) == name]
        done, running = sum(each.work_units for each in chosen), sum(e.in_progress for e in chosen)
        by_session = {str(id(e)): {"in_progress_work_units": e.in_progress} for e in chosen}
        running += self.in_progress * ("session_id" not in query)
        return {
            "sessions": None if "session_id" in query else by_session,
            "total_work_units": done + running,
            "completed_work_units": done,
            "in_progress_work_units": running,
            "pending_work_units": 0,
        }
