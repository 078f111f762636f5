"""Runs the benchmarks one after another, and keeps what each prints, and the picture, in a folder.

DATA has the folders locomo, madial, fever-symmetric, stories, longmemeval, xquad-r and memora. It
needs the extras models and benchmarks.
"""

import argparse
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

_OWN_DATA = Path(__file__).with_name("data")


def commands(options: argparse.Namespace) -> dict[str, list[object]]:
    """By the name of the report: a module and its arguments."""
    locomo = options.data / "locomo"
    found: dict[str, list[object]] = {
        "tradeoff": ["tradeoff", locomo, "--picture", options.out / "tradeoff.png"]
    }
    for module, arguments in {
        "locomo": [locomo],
        "madial": [options.data / "madial"],
        "shapes": [],
        "claims": [],
        "fever": [options.data / "fever-symmetric"],
        "chats": [_OWN_DATA / "chats.jsonl"],
        "preferences": [_OWN_DATA / "preferences.jsonl"],
        "latency": [],
    }.items():
        found[module] = [module, *arguments]
        found[f"{module}-models"] = [module, *arguments, "--models"]
    for name, file in {
        "stories": _OWN_DATA / "stories.jsonl",
        "stories-tuning": options.data / "stories" / "stories.jsonl",
    }.items():
        found[name] = ["stories", file]
        found[f"{name}-models"] = ["stories", file, "--models", "--settling"]
    found["longmemeval"] = ["chats", options.data / "longmemeval"]
    found["longmemeval-models"] = [*found["longmemeval"], "--models", "--first", 24]
    found["preferences-memora"] = ["preferences", options.data / "memora"]
    found["xquad"] = ["xquad", options.data / "xquad-r"]
    alone = "inference propagation hook transfer parsers memory_scale million crashes soak"
    alone += " long_messages neighbours bot"
    found |= {module: [module] for module in alone.split()}
    if find_spec("mem0"):
        found["beside_mem0"] = ["beside_mem0", locomo]
    if options.release:
        found["beside_release"] = ["beside_release", options.release, "--locomo", locomo]
        found["beside_release-terse"] = ["beside_release", options.release, "--terse"]
    if options.honcho:
        found |= {each: [each, "--honcho", options.honcho] for each in ("beside_honcho", "outages")}
    if options.postgres:
        there = ["--postgres", options.postgres]
        found["crashes-postgres"] = ["crashes", *there]
        found |= {f"soak-postgres-{n}": ["soak", *there, "--replicas", n] for n in (1, 2)}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--out", type=Path, default=Path("benchmark-results"))
    parser.add_argument("--honcho", metavar="URL", help="adds those that need a real Honcho")
    parser.add_argument("--postgres", metavar="URL", help="adds those on PostgreSQL")
    parser.add_argument("--release", metavar="FOLDER", help="adds those beside another checkout")
    parser.add_argument("--only", nargs="+", metavar="REPORT")
    options = parser.parse_args()
    known = commands(options)
    if unknown := set(options.only or ()) - known.keys():
        parser.error(f"There is no report {min(unknown)}. There are: {', '.join(known)}.")
    options.out.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in options.only or known:
        module, *arguments = map(str, known[name])
        print(f"\n== {name}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
        ran = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=False)
        print(ran.stdout, end="")
        (options.out / f"{name}.txt").write_text(ran.stdout, encoding="utf-8")
        if ran.returncode:
            failed.append(name)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
