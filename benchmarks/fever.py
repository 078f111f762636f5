"""Verify on FEVER Symmetric (Schuster et al., TalSchuster/FeverSymmetric; CC BY-SA 3.0)."""

from pathlib import Path

from benchmarks import claims, harness
from benchmarks.claims import YES, Claim

_VERDICTS = {"SUPPORTS": YES, "REFUTES": "contradicted"}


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


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds fever_symmetric_dev.jsonl")
    options = parser.parse_args()
    cases = load(options.folder)
    with harness.connect(options) as http:
        results = [claims.judge(http, case) for case in cases]
    labels = claims.grouped(results, lambda case: case.kind)
    claims.report("FEVER Symmetric", labels | {"all": results})
    two_way = [(result.verdict == YES) == (result.case.expect == YES) for result in results]
    print(f"Two-way accuracy, where any other verdict than {YES} is a no: {claims.share(two_way)}")


if __name__ == "__main__":
    main()
