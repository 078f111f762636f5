"""Draws quality against latency for search and verify, with and without models.

Each server is timed against its own /health, asked in turn with the questions.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import httpx
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks import claims, harness, locomo
from benchmarks.baseline import Baseline
from benchmarks.cases import TOP, Case
from benchmarks.latency import search_seconds


@dataclass(frozen=True, slots=True)
class Point:
    label: str
    percent: float
    times_health: float


def search(label: str, http: httpx.Client, cases: Sequence[Case]) -> Point:
    recalls, times, probes = [], [], []
    for case in cases:
        workspace = harness.Workspace(http)
        workspace.write(case)
        lean = harness.lean(http)
        for question in case.questions:
            times.append(search_seconds(lean, workspace, question.text, case.asker))
            probes.append(lean.seconds("/health"))
            recalls.append(question.recall(workspace.search(question.text, TOP)))
        lean.close()
    return Point(label, 100 * fmean(recalls), median(times) / median(probes))


def verify(label: str, http: httpx.Client, cases: Sequence[claims.Claim]) -> Point:
    results, probes, lean = [], [], harness.lean(http)
    for case in cases:
        results.append(claims.judge(http, case))
        probes.append(lean.seconds("/health"))
    taken = fmean(result.seconds for result in results)  # only some claims reach the model
    return Point(label, 100 * fmean(result.right for result in results), taken / median(probes))


def plain_bm25(cases: Sequence[Case]) -> float:
    recalls = []
    for case in cases:
        baseline = Baseline(case.messages)
        recalls += [each.recall(baseline.search(each.text, TOP)) for each in case.questions]
    return 100 * fmean(recalls)


def draw(axes: Axes, points: Sequence[Point], title: str, quality: str, latency: str) -> None:
    for point in points:
        print(f"{title}, {point.label}: {point.percent:.1f}%, {point.times_health:.1f} x /health")
        at = point.times_health, point.percent
        axes.plot(*at, "o", markersize=8)
        label = f"{point.label}\n{point.percent:.1f}%"
        axes.annotate(label, at, xytext=(0, 9), textcoords="offset points", ha="center")
    axes.set(title=title, ylabel=quality, xlabel=f"{latency} time, as a multiple of /health")
    axes.set(xlim=(0, 1.3 * max(point.times_health for point in points)), ylim=(50, 104))
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds locomo10.json")
    parser.add_argument("--picture", type=Path, default=Path("tradeoff.png"))
    options = parser.parse_args()
    conversations = locomo.load(options.folder, "held-out")
    statements = [claims.Claim(**line) for line in claims.lines(claims.OWN_SET)]
    searches, verdicts = [], []
    for label, flags in {"no model": [], "with models": ["--models"]}.items():
        server = harness.parser(None).parse_args(flags)
        with harness.connect(server, SINAN_MODELS__ENTAILMENT="true") as http:
            searches.append(search(label, http, conversations))
            verdicts.append(verify(label, http, statements))
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw(left, searches, "Search on LoCoMo", "recall@10, %", "Median")
    draw(right, verdicts, "Verify on one-line claims", "right, %", "Mean")
    floor = plain_bm25(conversations)
    left.axhline(floor, color="grey", linestyle=":")
    left.annotate(f" plain BM25, {floor:.1f}%", (0, floor + 1), color="grey")
    figure.savefig(options.picture, dpi=100)


if __name__ == "__main__":
    main()
