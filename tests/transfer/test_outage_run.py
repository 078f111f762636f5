"""The judge of `benchmarks.outages` notices each kind of fault."""

import pytest

from benchmarks.outages import Write, judge

WRITES = [Write(0, 0, False), Write(1, 4, False), Write(2, 0, True)]
SINAN = ["note 0", "note 1", "secret 2"]


@pytest.mark.parametrize(
    ("sinan", "upstream", "broken"),
    [
        (SINAN, SINAN[:2], set()),
        (SINAN, SINAN[:1], {"lost from Honcho"}),
        (SINAN, ["note 0", "note 1", "note 1"], {"surplus in Honcho"}),
        (SINAN, ["note 1", "note 0"], {"out of order"}),
        (SINAN, SINAN, {"surplus in Honcho", "private in Honcho"}),
        (SINAN[:2], SINAN[:2], {"lost from Sinan"}),
        ([*SINAN, "secret 2"], SINAN[:2], {"surplus in Sinan"}),
    ],
)
def test_it_names_what_went_wrong(sinan, upstream, broken):
    verdict = judge(WRITES, {"room0": sinan}, {"room0": upstream})

    assert {name for name, times in verdict.items() if times} == broken
