"""Verify's accuracy and false yeses on labelled claims; by default our own, model-labelled."""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles
from typing import Any

import httpx

from benchmarks import harness

YES = "substantiated"
OWN_SET = Path(__file__).parent / "data" / "claims.jsonl"
_PEER = "agent"


@dataclass(frozen=True, slots=True)
class Claim:
    """Request bodies to remember in order, then a claim and the verdict that it should get."""

    id: str
    lang: str
    kind: str
    remember: list[dict[str, Any]]
    claim: str
    expect: str
    claim_scope: str | None = None


@dataclass(frozen=True, slots=True)
class Result:
    case: Claim
    verdict: str
    seconds: float

    @property
    def right(self) -> bool:
        return self.verdict == self.case.expect


def lines(path: Path) -> list[Any]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file if line.strip()]


def judge(http: httpx.Client, case: Claim) -> Result:
    """Runs the case in an empty workspace. A refused request raises, and is never scored."""
    workspace = harness.Workspace(http)
    workspace.post("/peers", {"id": _PEER})
    path = f"/v1/workspaces/{workspace.name}"
    scope = {"scope": case.claim_scope} if case.claim_scope else {}
    with closing(harness.lean(http)) as lean:
        for memory in case.remember:
            lean.post(f"{path}/memories", memory, _PEER).json()
        workspace.await_embeddings()
        answer = lean.post(f"{path}/verify", {"claim": case.claim} | scope, _PEER)
    return Result(case, answer.json()["verdict"], answer.seconds)


def parser(description: str | None) -> argparse.ArgumentParser:
    options = harness.parser(description)
    options.add_argument(
        "--entailer", help="and with this entailment model in place of the default"
    )
    return options


@contextmanager
def connect(options: argparse.Namespace, **settings: str) -> Iterator[httpx.Client]:
    """Like `harness.connect`, but models include the entailment model, which must load."""
    options.models = options.models or bool(options.entailer)
    settings |= {
        "SINAN_MODELS__ENTAILMENT": "true",
        "SINAN_MODELS__ENTAILER": options.entailer or "",
    }
    with harness.connect(options, **settings) as http:
        status = http.get(f"/v1/workspaces/{harness.Workspace(http).name}/status").json()
        if status["entailer"] and status["entailer"]["state"] != "ready":
            raise SystemExit(f"The entailment model is not ready. {status['health']}")
        yield http


def run(options: argparse.Namespace, cases: Sequence[Claim]) -> list[Result]:
    with connect(options) as http:
        return [judge(http, case) for case in cases]


def grouped(results: Sequence[Result], by: Callable[[Claim], str]) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[by(result.case)].append(result)
    return dict(sorted(groups.items()))


def share(marks: Sequence[bool]) -> str:
    return f"{sum(marks) / len(marks):.1%} ({sum(marks)}/{len(marks)})" if marks else "-"


def report(title: str, rows: Mapping[str, Sequence[Result]]) -> None:
    """False yes is the share of substantiated among the cases that expect another verdict."""
    print(f"{title:<26}{'accuracy':>20}{'false yes':>20}")
    for name, results in rows.items():
        right = [result.right for result in results]
        false_yes = [result.verdict == YES for result in results if result.case.expect != YES]
        print(f"  {name:<24}{share(right):>20}{share(false_yes):>20}")


def report_latency(results: Sequence[Result]) -> None:
    if len(results) > 1:
        cuts = quantiles((1000 * result.seconds for result in results), n=20)
        print(f"Verify took {cuts[9]:.0f} ms at the median and {cuts[18]:.0f} ms at p95.")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "file", type=Path, nargs="?", default=OWN_SET, help="cases, as JSON lines"
    )
    arguments.add_argument("--misses", action="store_true", help="list the wrong verdicts")
    options = arguments.parse_args()
    cases = [Claim(**line) for line in lines(options.file)]
    results = run(options, cases)
    kinds = grouped(results, lambda case: case.kind)
    languages = grouped(results, lambda case: case.lang)
    report("Claims", kinds | languages | {"all": results})
    report_latency(results)
    if options.misses:
        for result in results:
            if not result.right:
                print(f"{result.case.id}: expected {result.case.expect}, got {result.verdict}")


if __name__ == "__main__":
    main()
