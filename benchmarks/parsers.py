"""Whether each parser takes linear time: CPU time on hostile input at its limit, over an eighth.

python -m benchmarks.parsers [PARSER ...]

Linear is a ratio near 8, and quadratic near 64. Every input is timed once, and the worst again, as
the best of three. One that takes under 2 ms at the limit is too quick to give a ratio.
A step in cost can double a ratio, as when the smaller text fits a cache or needs only one cut.
"""

import gc
import importlib
import json
import pkgutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import column

import sinan.text
from benchmarks.near_matches import near_matches, patterns_in
from sinan import claims
from sinan.api import bodies
from sinan.claims import Remark
from sinan.cli import jsonl
from sinan.errors import SinanError
from sinan.store.filters import Field, Kind, compile_filters
from sinan.text import documents, entities
from sinan.text.credentials import redact
from sinan.text.dates import periods
from sinan.text.excerpts import excerpt
from sinan.text.sanitise import sanitise
from sinan.text.scope import parse_scope
from sinan.text.similarity import gist_of
from sinan.text.tokens import count_tokens
from sinan.text.word_forms import all_terms
from sinan.transfer import export_check, hippo_file, lines
from sinan.transfer.chat_file import Naming, Reader
from sinan.transfer.history import files
from sinan.transfer.import_support import Problems

MESSAGE, CLAIM, FILE, ROWS = 25_000, 4_000, 400_000, 4_000
TOO_QUICK = 0.002
NOW = datetime(2026, 3, 1, tzinfo=UTC)
UNITS = [
    *[
        "a",
        "A",
        "7",
        ".",
        ",",
        "-",
        "_",
        "/",
        "\\",
        "(",
        "[",
        "{",
        "<",
        '"',
        "'",
        "`",
        "=",
        ";",
        ":",
        "@",
        "#",
        "的",
        "一",
        "不",
        "张",
        "年",
        "，",
        "é",
        "ﷺ",
        "😀",
    ],
    *" \n\t\u3000\u200d\u0301",
    *("a ", "Ab ", "aB", "7 ", "7.", "7,", "7-", "7/", "7:", "a.", "a-", "a_", "a/", "a=b;", "a, "),
    *("() ", "[a]", "a -> ", "a's ", "not ", "is ", "and ", "of Ab ", "one ", "May 7 ", "a\n\n"),
    *(
        "Bob is not in Oslo and ",
        "the port is 80, ",
        "张三的",
        "不是",
        "三百",
        "下周一到",
        "项目是，",
    ),
    # A number or a Chinese character that differs each time, which defeats caches and sets.
    *("w{n} ", "Ab{n} ", "{n} kg ", "{n}, ", "Ab is w{n} and ", "k{n}=v;", "{han}", "{han}的"),
    *("\u0301\u0316", "Ab{n}'s ", "from w{n} to ", "w{n} or ", "项目是，"),
    *("`a` ", "`{n}` ", "**a ", "*a* ", "~~a"),
    *("(old) ", "a (draft). b. ", "(if a, ", "a (not w{n}) "),
]
EXPORT = Path(__file__).parents[1] / "tests/files/version_1.jsonl"
FIELDS = {"id": Field(column("id"), Kind.TEXT), "metadata": Field(column("m"), Kind.DOCUMENT)}


class Trial(NamedTuple):
    label: str
    limit: int
    #: Given a size, prepares an input and returns the call to time.
    prepare: Callable


def repeated(start, unit, size):
    if "{n}" in unit or "{han}" in unit:
        count = size // len(unit.format(n=1000, han="的")) + 1
        text = "".join(unit.format(n=1000 + n, han=chr(0x4E00 + n % 20_000)) for n in range(count))
    else:
        text = start + unit * (size // len(unit) + 1)
    return text[: size - 1] + "!"


def on_text(parse, limit, *modules):
    """Every unit repeated, and the near matches of those modules of `sinan.text`."""
    shapes = [("", unit) for unit in UNITS]
    for found in pkgutil.walk_packages(sinan.text.__path__, "sinan.text."):
        if found.name.split(".")[2] in modules:
            for pattern in patterns_in(importlib.import_module(found.name)):
                shapes += near_matches(pattern)
    return [
        Trial(
            f"{start!r:.40} + {unit!r:.60}...",
            limit,
            lambda size, start=start, unit=unit: partial(parse, repeated(start, unit, size)),
        )
        for start, unit in dict.fromkeys(shapes)
    ]


def on_values(parse, limit, makers):
    return [
        Trial(label, limit, lambda size, make=make: partial(parse, make(size)))
        for label, make in makers.items()
    ]


def find_dates(text):
    return periods(f"today {text}", NOW)  # a text with no such cue is not read at all


def compare_claims(text):
    stored, claim = f"Bob has {text[:-1]} tea", f"Bob has {text[:-1]} coffee"
    for compare in (claims.check, claims.succession):
        compare(stored, claim)
    pair = claims.Pair(stored, claim)
    return pair.may_confirm, pair.may_deny


def compare_remarks(text):
    one, other = Remark(text, "bob"), Remark(f"now {text} tea", "bob")
    return one.is_repeated_by(other), one.is_updated_by(other)


def read_lines(check, rows):
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
        file.flush()
        with jsonl.opened(path := Path(file.name)) as content:
            check(jsonl.source_of(files.single(path, content), lambda *_: None)(""))


def read_chat(rows):
    read_lines(lambda found: list(map(Reader(Naming("log"), ()).read, found)), rows)


def export_with(kind, count, change):
    """The sample export, with more lines like its first of that kind."""
    *rows, end = map(json.loads, EXPORT.read_bytes().splitlines())
    place = next(n for n, row in enumerate(rows) if row["type"] == kind)
    rows[place:place] = [rows[place] | change(n) for n in range(count)]
    end["counts"][kind] += count
    return [*rows, end]


def read_hippo(tables):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "agent.db"
        with closing(sqlite3.connect(path)) as db, db:
            for table, rows in tables.items():
                rows = [{"kind": "semantic", "summary": "a -> b"} | row for row in rows]
                db.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
                db.executemany(f"INSERT INTO {table} VALUES (:{', :'.join(rows[0])})", rows)
        access = lines.Access(owner="agent", visibility="private")
        hippo_file.read(path, Problems()).chains(hippo_file.Owner(access, "owner", str))


def filters():
    makers = {
        "a list of ids": lambda n: {"id": [f"p{i}" for i in range(n)]},
        "a list of values": lambda n: {"metadata": {"k": {"in": list(range(n))}}},
        "empty clauses": lambda n: {"OR": [{}] * n},
        "wildcards": lambda n: {"metadata": {f"k{i}": "*" for i in range(n)}},
        "nested lists": lambda n: {"metadata": {"k": [[[]]] * n}},
        "digits": lambda n: {"metadata": {"k": {"gt": "7" * n + "x"}}},
    }
    return on_values(lambda each: compile_filters(each, FIELDS), 10_000, makers)


def exports():
    def version(n):
        return {"id": "many", "version": n + 1}

    makers = {
        "peers": lambda n: export_with("peer", n, lambda i: {"id": f"p{i}"}),
        "messages": lambda n: export_with("message", n, lambda i: {"id": f"m{i}"}),
        "versions of a memory": lambda n: export_with("memory", n, version),
        "aliases": lambda n: export_with("entity", n, lambda i: {"name": f"e{i}", "aliases": []}),
    }
    return on_values(partial(read_lines, export_check.check), ROWS, makers)


def chat_logs():
    said = {"role": "user", "content": "Hello"}
    makers = {
        "lines": lambda n: [said] * n,
        "messages in a line": lambda n: [{"messages": [said] * n}],
        "unknown fields": lambda n: [said | {f"k{i}": 1} for i in range(n)],
        "parts": lambda n: [said | {"content": ["a"] * n}],
        "a long session": lambda n: [{"messages": [said] * n, "session": "é" * n}],
        "a long time": lambda n: [{"messages": [said] * n, "time": "1772357400." + "0" * 9 * n}],
        "a long key": lambda n: [said | {"k" * 50 * n: 1}],
    }
    whole = on_text(lambda text: read_chat([said | {"content": text}]), FILE)
    return on_values(read_chat, ROWS, makers) + whole


def hippo_files():
    def linked(n, **fields):
        return [{"id": f"m{i}", "superseded_by": f"m{i + 1}", **fields} for i in range(n)]

    makers = {
        "memories": lambda n: {"memories": linked(n)},
        "a chain of corrections": lambda n: {"memories": linked(n, superseded=1)},
        "versions": lambda n: {"memories": linked(1), "memory_history": linked(1) * n},
    }
    scopes = on_text(lambda text: read_hippo({"memories": linked(1, scope=text)}), MESSAGE)
    return on_values(read_hippo, ROWS, makers) + scopes


PARSERS = {
    "bodies": lambda: on_text(bodies.parse, 10 * FILE),
    "filters": filters,
    "scope": lambda: on_text(parse_scope, CLAIM, "scope"),
    "claims": lambda: on_text(claims.topic, CLAIM, "claims"),
    "verdicts": lambda: on_text(compare_claims, CLAIM),
    "dates": lambda: on_text(find_dates, MESSAGE, "dates", "date_phrases"),
    "entities": lambda: on_text(
        entities.extract, MESSAGE, "latin_names", "chinese_names", "identifier_shapes"
    ),
    "sanitiser": lambda: on_text(sanitise, MESSAGE, "sanitise", "injection_phrases"),
    "credentials": lambda: on_text(redact, MESSAGE, "credentials"),
    "terms": lambda: on_text(lambda text: (all_terms(text), count_tokens(text)), MESSAGE, "terms"),
    "gists": lambda: on_text(gist_of, MESSAGE, "similarity", "chinese_words"),
    "overlap": lambda: on_text(compare_remarks, MESSAGE, "overlap"),
    "excerpts": lambda: on_text(lambda text: excerpt(text, {"w7"}, 500), MESSAGE, "excerpts"),
    "documents": lambda: on_text(
        lambda text: documents.split(
            documents.read_document(text.encode(errors="replace"), "text/plain"), MESSAGE
        ),
        FILE,
        "documents",
    ),
    "exports": exports,
    "chats": chat_logs,
    "hippo": hippo_files,
}


def seconds(trial, size, run):
    call = trial.prepare(size - run)  # a text that no cache has seen
    gc.disable()
    started = time.thread_time()
    with suppress(SinanError):
        call()
    spent = time.thread_time() - started
    gc.enable()
    return spent


def measure(trial, runs=range(1)):
    """The ratio, and the seconds at the limit."""
    large = min(seconds(trial, trial.limit, run) for run in runs)
    if large < TOO_QUICK:
        return 0, large
    return large / min(seconds(trial, trial.limit // 8, run) for run in runs), large


def main(names):
    print(f"{'parser':10} {'inputs':>6} {'slowest ms':>10} {'worst ratio':>11}  on")
    for name in names or PARSERS:
        trials = PARSERS[name]()
        once = {trial: measure(trial) for trial in trials}
        suspects = sorted(trials, key=once.get)[-8:] + sorted(trials, key=lambda t: once[t][1])[-2:]
        again = {trial: measure(trial, range(1, 4)) for trial in suspects}
        worst = max(again, key=again.get)
        slowest = 1000 * max(spent for _, spent in again.values())
        ratio = f"{again[worst][0]:11.1f}  {worst.label}" if again[worst][0] else f"{'-':>11}"
        print(f"{name:10} {len(trials):6} {slowest:10.0f} {ratio}", flush=True)


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= PARSERS.keys():
        sys.exit(f"The parsers are: {', '.join(PARSERS)}.")
    main(sys.argv[1:])
