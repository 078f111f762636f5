import operator
import random

import pytest

from tests.support.team import Team, ok

VALUES = [1, 2.5, "2", "abc", "ABC", True, None, ["a", 1, {"x": 1, "y": 2}], {"x": 1}, "", "5%"]
ROWS = [
    {
        "content": str(n),
        "peer_id": "abc"[n % 3],
        "created_at": f"2024-01-{n + 1:02}T12:00:00Z",
        "metadata": {"k": VALUES[n], "n": n} if n < len(VALUES) else {},
    }
    for n in range(len(VALUES) + 1)
]
EVERY = list(range(len(ROWS)))


@pytest.fixture(scope="module")
def ask(server):
    app = Team(server.http).app
    ok(app.v3("POST", "/sessions/s/messages", {"messages": ROWS}))
    return lambda filters, path="/sessions/s/messages/list": app.v3(
        "POST", path, {"filters": filters, "query": "", "limit": 100}
    )


def numbers(response):
    return [int(message["content"]) for message in ok(response)["items"]]


def k(wanted):
    return {"metadata": {"k": wanted}}


def nested(depth, word):
    inner = {"peer_id": ["a"], "metadata": {"k": {"in": [1]}}}
    return inner if depth == 1 else {"session_id": "s", word: [inner, nested(depth - 1, word)]}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (k(1), [0]),
        (k(1.0), [0]),
        (k(True), [5]),
        (k(None), [6]),
        (k("abc"), [3]),
        (k([1, "a"]), [7]),
        (k([True]), []),
        (k([{"x": 1}]), [7]),
        (k([{"x": 2}]), []),
        (k({"x": 1}), [8]),
        (k("*"), EVERY),
        (k({"in": [2, "abc"]}), [2, 3]),
        (k({"in": []}), []),
        (k({"gte": 2}), [1, 2]),
        (k({"contains": "Bc"}), [3, 4]),
        (k({"icontains": "%"}), [10]),
        (k({"ne": "abc"}), [0, 1, 2, 4, 5, 7, 8, 9, 10]),
        (k({"gt": 10**30}), []),
        (k(10**30), []),
        ({"metadata": {"contains": {"n": 4}}}, [4]),
        ({"metadata": {"n": {"gt": 1, "lt": 4}}}, [2, 3]),
        ({"NOT": [{"metadata": {"n": {"gt": 1}}}]}, [0, 1]),
        ({"NOT": [{"metadata": {"n": 0}}]}, EVERY[1:]),
        ({"NOT": [{"peer_id": "a"}, {"peer_id": "b"}]}, [2, 5, 8, 11]),
        ({"OR": []}, EVERY),
        ({"peer_id": ["nobody", "*"]}, EVERY),
        ({"peer_id": "a' OR 1=1 --"}, []),
        ({"created_at": {"lt": "2024-01-03T13:00:00+02:00"}}, [0, 1]),
        ({"created_at": ["2024-01-02T12:00:00"]}, [1]),
        ({"created_at": {"gt": "0001-01-01T00:00:00+23:00"}}, EVERY),
        ({"token_count": {"lt": 10**30}}, EVERY),
        ({"token_count": [10**30]}, []),
        ({"OR": [{"metadata": {"n": n}} for n in range(10, 210)]}, [10]),
        (nested(8, "OR"), [0]),
        (nested(8, "AND"), [0]),
        (nested(8, "NOT"), [1, 2, 3, 4, 5, 7, 8, 9, 10, 11]),
    ],
)
def test_a_filter_selects(ask, filters, expected):
    assert numbers(ask(filters)) == expected


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ({"content": "x"}, "Cannot filter on 'content'"),
        ({"peer_id": 1}, "takes a string"),
        ({"peer_id": {"like": "a"}}, "no operator 'like'"),
        ({"peer_id": {"in": "a"}}, "takes a list"),
        ({"peer_id": ["a"] * 10_001}, "at most 10000"),
        ({"created_at": {"gt": "soon"}}, "ISO 8601"),
        ({"token_count": {"gt": 10**400}}, "takes a number"),
        ({"token_count": {"contains": 1}}, "is not text"),
        ({"metadata": 1}, "takes an object"),
        (k({"gt": []}), "gt takes"),
        ({"NOT": {"peer_id": "a"}}, "takes a list"),
        ({"AND": [1]}, "must be an object"),
        ({"OR": [{"peer_id": "a"}] * 201}, "200 conditions"),
        (k([{"x": 1}] * 21), "20 objects"),
        (k(list(range(9000))), "16384 characters"),
        (k({"contains": "x" * 20_000}), "16384 characters"),
        (nested(9, "AND"), "8 deep"),
    ],
)
def test_a_bad_filter_is_refused_with_its_cause(ask, filters, cause):
    response = ask(filters)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


OPERATORS = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "ne": operator.ne,
    "in": lambda value, among: value in among,
}
NO, UNKNOWN, YES = 0, 1, 2


def generate(chance, depth):
    """A filter, and its truth for a row. In three-valued logic AND is min, and OR is max."""
    if depth and chance.random() < 0.7:
        word = chance.choice(["AND", "OR", "NOT"])
        parts = [generate(chance, depth - 1) for _ in range(chance.randint(1, 3))]
        join = {"AND": min, "OR": max, "NOT": lambda truths: YES - max(truths)}[word]
        return {word: [part for part, _ in parts]}, lambda row: join(t(row) for _, t in parts)
    field, how = chance.choice(["peer_id", "created_at", "n"]), chance.choice([*OPERATORS, "is"])

    def value_of(row):
        return (row | row["metadata"]).get(field)

    some = [value_of(row) for row in chance.sample(ROWS[:-1], 3)]
    operand = some if how == "in" else some[0]

    def truth(row):
        if how == "is":
            return YES if value_of(row) == operand else NO
        return UNKNOWN if value_of(row) is None else YES * OPERATORS[how](value_of(row), operand)

    condition = {field: operand if how == "is" else {how: operand}}
    return {"metadata": condition} if field == "n" else condition, truth


def test_lists_and_searches_agree_with_an_independent_evaluator(ask):
    chance, outcomes = random.Random(7), set()
    for _ in range(80):
        filters, truth = generate(chance, 3)
        expected = [n for n, row in enumerate(ROWS) if truth(row) == YES]
        assert numbers(ask(filters)) == expected, filters
        assert sorted(int(hit["content"]) for hit in ok(ask(filters, "/search"))) == expected
        outcomes.add(tuple(expected))
    assert len(outcomes) > 20


@pytest.mark.parametrize(
    ("path", "filters", "expected"),
    [
        ("/peers/list", {"id": {"ne": "b"}}, ["a", "c"]),
        ("/sessions/list", {"is_active": True}, ["s"]),
        ("/sessions/list", {"NOT": [{"is_active": True}]}, []),
        ("/peers/a/sessions", {"metadata": {"a": 1}}, []),
    ],
)
def test_peers_and_sessions_are_filtered(ask, path, filters, expected):
    assert [each["id"] for each in ok(ask(filters, path))["items"]] == expected
