"""Asks a server what a release was asked, and says how its answers differ."""

import json
import re

# Scores, what is chosen by score, and text that is worded or measured for a reader.
_UNPINNED = {
    *("score", "relative_score", "similarity", "best_similarity", "threshold", "literal_match"),
    *("near_misses", "closest", "mentioned_in", "newer_related", "stale_support", "examined"),
    *("reason", "note", "warnings", "excerpt", "token_count"),
}
_RANKED = ("hits", "blocks", "contradicting", "superseded_matches")


def ask(clients, ids, request):
    """`request` is [caller, method, path, body]. It and the answer give ids as `<heron1>`."""
    text = json.dumps(request, ensure_ascii=False)
    caller, method, path, body = json.loads(re.sub(r"<(\w+)>", lambda m: ids[m[1]], text))
    version, path = path.split()
    response = getattr(clients[caller], version)(method, path, body)
    if not response.is_success:
        return {"status": response.status_code}
    labels = {id_: f"<{label}>" for label, id_ in ids.items()}
    answer = json.loads(re.sub(r"\b\w{21}\b", lambda m: labels.get(m[0], m[0]), response.text))
    # Whether a message that lacks the query's word is given depends on its score.
    if path == "/search":
        answer = {"hits": [hit for hit in answer if body["query"] in hit["content"]]}
    if path == "/context":
        blocks = [
            b for b in answer["blocks"] if b["type"] != "message" or body["query"] in b["text"]
        ]
        answer = {"blocks": [_without(block, "text") for block in blocks]}
    return {"status": response.status_code, "body": pinned(answer)}


def _without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


def pinned(value, name=None):
    if isinstance(value, dict):
        return {key: pinned(each, key) for key, each in _without(value, *_UNPINNED).items()}
    if not isinstance(value, list):
        return value
    items = [pinned(each) for each in value]
    if name in _RANKED:
        items.sort(
            key=lambda item: (item["id"], item.get("version", 0), item.get("created_at") or "")
        )
    return items


def differences(was, now, where="answer"):
    """An object may have gained fields. Everything else must be as it was."""
    if isinstance(was, dict) and isinstance(now, dict):
        for name, value in was.items():
            if name in now:
                yield from differences(value, now[name], f"{where}.{name}")
            else:
                yield f"{where}.{name} is missing"
    elif isinstance(was, list) and isinstance(now, list) and _names(was) == _names(now):
        for name, before, after in zip(_names(was), was, now, strict=True):
            yield from differences(before, after, f"{where}[{name}]")
    elif isinstance(was, list) and isinstance(now, list):
        yield f"{where} had {_names(was)}, and has {_names(now)}"
    elif was != now:
        yield f"{where} was {was!r:.200}, and is {now!r:.200}"


def _names(items):
    """What tells the items of a list apart in a failure."""
    return [
        " v".join(str(item[key]) for key in ("id", "version") if key in item) or position
        if isinstance(item, dict)
        else item
        for position, item in enumerate(items)
    ]
