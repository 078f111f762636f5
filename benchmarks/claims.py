"""Verify's accuracy and false yeses on labelled claims; by default our own, model-labelled."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from benchmarks import harness

YES = "substantiated"
_OWN_SET = Path(__file__).parent / "data" / "claims.jsonl"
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

    def post(route: str, body: object) -> Any:
        url = f"/v1/workspaces/{workspace.name}/{route}"
        return http.post(url, json=body, headers={"Sinan-Peer": _PEER}).raise_for_status().json()

    for memory in case.remember:
        post("memories", memory)
    scope = {"scope": case.claim_scope} if case.claim_scope else {}
    return Result(case, post("verify", {"claim": case.claim} | scope)["verdict"])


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


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=_OWN_SET, help="cases, as JSON lines")
    parser.add_argument("--misses", action="store_true", help="list the wrong verdicts")
    options = parser.parse_args()
    cases = [Claim(**line) for line in lines(options.file)]
    with harness.connect(options) as http:
        results = [judge(http, case) for case in cases]
    kinds = grouped(results, lambda case: case.kind)
    languages = grouped(results, lambda case: case.lang)
    report("Claims", kinds | languages | {"all": results})
    if options.misses:
        for result in results:
            if not result.right:
                print(f"{result.case.id}: expected {result.case.expect}, got {result.verdict}")


if __name__ == "__main__":
    main()
