"""Verify on FEVER Symmetric (Schuster et al., TalSchuster/FeverSymmetric; CC BY-SA 3.0)."""

from pathlib import Path

from benchmarks import claims
from benchmarks.claims import YES, Claim

_VERDICTS = {"SUPPORTS": YES, "REFUTES": "contradicted"}
_VARIANT_DIGITS = 7  # after the id of the pair that it was made from


def load(folder: Path) -> list[Claim]:
    return [
        Claim(
            id=line["id"],
            lang="en",
            kind=line["label"],
            remember=[{"summary": line["evidence"]}],
            claim=line["claim"],
            expect=_VERDICTS[line["label"]],
        )
        for line in claims.lines(folder / "fever_symmetric_dev.jsonl")
    ]


def half(case: Claim) -> str:
    """A pair and its three variants stay together."""
    original = case.id[:-_VARIANT_DIGITS] or case.id
    return "held out" if int(original) % 2 else "tuning"


def main() -> None:
    parser = claims.parser(__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds fever_symmetric_dev.jsonl")
    options = parser.parse_args()
    results = claims.run(options, load(options.folder))
    halves = claims.grouped(results, half) | {"all": results}
    claims.report("FEVER Symmetric", claims.grouped(results, lambda case: case.kind) | halves)
    print(f"Two-way accuracy, where any other verdict than {YES} is a no:")
    for name, part in halves.items():
        two_way = [(result.verdict == YES) == (result.case.expect == YES) for result in part]
        print(f"  {name:<24}{claims.share(two_way):>20}")
    claims.report_latency(results)


if __name__ == "__main__":
    main()
