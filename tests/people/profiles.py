from tests.support.team import ok


def items(client, peer="anna", **params):
    return ok(client.v1("GET", f"/peers/{peer}/profile", params=params))["items"]


def profile(client, peer="anna", **params):
    return [item["text"] for item in items(client, peer, **params)]


def item_with(client, word, peer="anna"):
    (item,) = [item for item in items(client, peer) if word in item["text"]]
    return f"/peers/{peer}/profile/{item['id']}"


def memories(client):
    """Whom each current one is about, by its text."""
    return {
        each["text"]: each["about"] for each in ok(client.v1("GET", "/memories?size=100"))["items"]
    }


def served(client, query="Any plans?", **options):
    blocks = client.context(query, **options)["blocks"]
    return [block["text"] for block in blocks if block["type"] != "withdrawn"]
