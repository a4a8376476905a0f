"""Program pairs through crasp, MONA and Z3's Spacer, side by side.

    python benchmarks/suite.py --jobs 2 --save timings.json --plot solved.svg
    python benchmarks/suite.py --load timings.json --tools crasp     # keeps the peers' timings
    python benchmarks/suite.py --families 10 1000
    python benchmarks/suite.py --seed 1

crasp's time is the wall time of one `crasp.diff` call on parsed programs, in a warm process. A peer's is the
CPU time of its process, less that on a trivial input, and leaves out writing its input. The peers' full run
takes about ten minutes of CPU.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

from families import NOT_KNOWN, Case, generated_cases
from fresh_pairs import fresh_cases
from hard_kinds import hard_cases, nested_cases
from harness import CRASP, command_cost, print_table

import crasp
from crasp.decide.engines.spacer import GLOBAL_GUIDANCE
from crasp.decide.process import z3_path
from crasp.files import write_text

PEERS = ("mona", "spacer")
TOOLS = ("crasp", *PEERS)
FORMAT_VERSION = 1
PEER_KILOBYTES = 4 << 20
# The least time credited to a peer: subtracting its start-up is no more exact than this.
RESOLUTION = 0.001


class Timing(NamedTuple):
    """`outcome` is solved, unknown, unproved (right, but not shown shortest), WRONG or n/a."""

    outcome: str
    seconds: float = 0.0
    method: str = ""
    has_word: bool | None = None


Timings = dict[str, dict[str, Timing]]


def time_crasp(case: Case, limit: float) -> Timing:
    left, right = crasp.parse(case.left), crasp.parse(case.right)
    start = time.perf_counter()
    answer = crasp.diff(left, right, timeout=limit)
    seconds = time.perf_counter() - start
    length = answer.witness.length if answer.witness else None
    if answer.verdict == "unknown":
        outcome = "unknown"
    elif case.shortest_length not in (length, NOT_KNOWN) and (
        answer.shortest or None in (length, case.shortest_length)
    ):
        outcome = "WRONG"
    else:
        outcome = "unproved" if case.must_prove_shortest and answer.reason else "solved"
    return Timing(
        "unknown" if outcome == "solved" and seconds > limit else outcome,
        seconds,
        answer.method or "",
        None if outcome == "unknown" else length is not None,
    )


def peer_input(peer: str, case: Case) -> str | None:
    left, right = crasp.parse(case.left), crasp.parse(case.right)
    differ = crasp.Program(~crasp.iff(left.output, right.output), alphabet=left.alphabet or right.alphabet)
    try:
        if peer == "mona":
            return crasp.convert(differ, "mona").text
        return GLOBAL_GUIDANCE + crasp.convert(differ, "smt2").text
    except (crasp.UnsupportedError, crasp.LimitError):
        return None


def run_peer(peer: str, text: str, limit: float) -> tuple[bool | None, float]:
    """Whether the peer finds a word, if it answers, and its CPU time."""
    command = ["mona", "-q"] if peer == "mona" else [z3_path(), "-smt2"]
    limits = f'ulimit -c 0; ulimit -t {math.ceil(limit)}; ulimit -v {PEER_KILOBYTES}; exec "$@"'
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        path.write_text(text, encoding="utf-8")
        with subprocess.Popen(
            ["sh", "-c", limits, "sh", *command, path], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            output = process.stdout.read().decode()
            _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) == 127:
        sys.exit(f"{command[0]} is not installed: leave it out with --tools")
    is_empty = output == "sat\n" or "Formula is unsatisfiable" in output
    has_word = output == "unsat\n" or "A satisfying example" in output
    return has_word if has_word or is_empty else None, usage.ru_utime + usage.ru_stime


def time_peer(peer: str, cases: list[Case], limit: float, jobs: int) -> dict[str, Timing]:
    trivial = "true;" if peer == "mona" else "(check-sat)"
    start_up = min(run_peer(peer, trivial, limit)[1] for _ in range(5))

    def timed(case: Case, text: str | None) -> Timing:
        if text is None:
            return Timing("n/a")
        has_word, seconds = run_peer(peer, text, limit)
        print(f"{peer} {case.name}: {seconds:.3f} s", file=sys.stderr)
        is_right = case.shortest_length == NOT_KNOWN or has_word == (case.shortest_length is not None)
        outcome = "unknown" if has_word is None or seconds > limit else "solved" if is_right else "WRONG"
        return Timing(outcome, max(RESOLUTION, seconds - start_up), has_word=has_word)

    with ThreadPoolExecutor(jobs) as pool:
        timings = pool.map(timed, cases, [peer_input(peer, case) for case in cases])
        return {case.name: timing for case, timing in zip(cases, timings, strict=True)}


def time_warm_crasp(cases: list[Case], limit: float) -> dict[str, Timing]:
    # Other pairs load the libraries, so that no cache can know a timed one.
    for case in generated_cases([7, 777]):
        time_crasp(case, min(limit, 2))
    return {case.name: time_crasp(case, limit) for case in cases}


def whole_commands(cases: list[Case], limit: float) -> tuple[float, float]:
    """The median seconds of `crasp diff` on a pair, and of `crasp run` on its left program and one token."""
    diffs, runs = [], []
    with tempfile.TemporaryDirectory() as folder:
        left, right = Path(folder, "left.cr"), Path(folder, "right.cr")
        for case in cases:
            write_text(left, case.left)
            write_text(right, case.right)
            diffs.append(command_cost(*CRASP, "diff", left, right, "--timeout", limit).seconds)
            runs.append(command_cost(*CRASP, "run", left, crasp.info(left).alphabet[0]).seconds)
    return median(diffs), median(runs)


def solved(timings: Timings, tool: str, cases: list[Case]) -> dict[str, float]:
    known = {case.name: timings.get(tool, {}).get(case.name) for case in cases}
    return {name: timing.seconds for name, timing in known.items() if timing and timing.outcome == "solved"}


def report(cases: list[Case], timings: Timings, commands: tuple[float, float] | None) -> None:
    tools = [tool for tool in TOOLS if tool in timings]
    times = {tool: solved(timings, tool, cases) for tool in TOOLS}
    best_peer = {
        name: min(times[peer].get(name, math.inf) for peer in PEERS) for peer in PEERS for name in times[peer]
    }
    ours = timings.get("crasp", {})
    ratios = {name: seconds / ours[name].seconds for name, seconds in best_peer.items() if name in ours}

    def row(case: Case) -> list[object]:
        found = [timings[tool].get(case.name, Timing("")) for tool in tools]
        cells = [1000 * timing.seconds if timing.outcome == "solved" else timing.outcome for timing in found]
        return [
            case.name,
            case.fragment,
            *cells,
            ratios.get(case.name, ""),
            ours.get(case.name, Timing("")).method,
        ]

    header = ["Case", "Fragment", *(f"{tool} (ms)" for tool in tools), "Speed-up", "Method"]
    print_table("Each case", header, map(row, cases))
    summary: list[tuple[str, object]] = []
    for tool in tools:
        taken = sum(timings[tool].get(case.name, Timing("n/a")).outcome != "n/a" for case in cases)
        summary.append((f"Solved by {tool}", f"{len(times[tool])} of {taken}"))
        if tool != "crasp" and (
            gains := [x / ours[name].seconds for name, x in times[tool].items() if name in ours]
        ):
            summary.append((f"Speed-up over {tool} on those, geometric mean", geometric_mean(gains)))
    summary.append(("Solved by either peer", len(best_peer)))
    if ratios:
        lag, name = max((ours[name].seconds - best_peer[name], name) for name in ratios)
        summary += [
            ("Speed-up over the faster peer, geometric mean", geometric_mean(ratios.values())),
            ("Worst lag behind the faster peer", f"{1000 * lag:.1f} ms ({name})" if lag > 0 else "none"),
            ("Solved by a peer and not by crasp", len(best_peer.keys() - times["crasp"].keys())),
        ]
    if commands:
        summary += [
            ("Median `crasp diff`, whole command (s)", commands[0]),
            ("Median `crasp run` on one token (s)", commands[1]),
            ("Their ratio", commands[0] / commands[1]),
        ]
    print_table("Summary", ["Measure", "Value"], summary)


def plot(path: Path, cases: list[Case], timings: Timings, limit: float) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for tool, label, style in zip(TOOLS, ("crasp", "MONA", "Spacer"), ("-", "--", ":"), strict=True):
        if seconds := sorted(solved(timings, tool, cases).values()):
            counts = [*range(len(seconds) + 1), len(seconds)]
            axes.step(
                [seconds[0], *seconds, limit], counts, style, where="post", label=f"{label}: {counts[-1]}"
            )
    axes.set(xscale="log", xlabel="seconds a case", ylabel=f"cases solved, of {len(cases)}")
    axes.set(xlim=(None, limit), ylim=(0, len(cases) + 1))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    figure.savefig(path)


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--seconds", type=float, default=10.0, help="the time limit for one case (default: 10)")
    add("--tools", nargs="*", choices=TOOLS, default=TOOLS, help="the tools to run now (default: all)")
    add("--cases", nargs="+", metavar="PATTERN", default=["*"], help="names or fragments, such as 'dyck_*'")
    add("--families", nargs="+", type=int, metavar="SIZE", help="generated pairs, instead of pairs.jsonl")
    add("--seed", type=int, help="pairs of the same kinds drawn afresh, instead of pairs.jsonl")
    add("--hard", action="store_true", help="hard_pairs.jsonl, or with --seed pairs of its kinds")
    add("--nested", action="store_true", help="with --seed, nested comparisons with constants near 1,000")
    add("--jobs", type=int, default=1, help="peer processes at once (default: 1)")
    add("--no-commands", action="store_true", help="do not time whole commands")
    add("--load", type=Path, metavar="FILE", help="timings for the tools that are not run now")
    add("--save", type=Path, metavar="FILE", help="keep the raw timings as JSON")
    add("--plot", type=Path, metavar="FILE", help="draw cases solved against time")
    return parser.parse_args()


def main() -> None:
    chosen = options()
    stored = Path(__file__).with_name("hard_pairs.jsonl" if chosen.hard else "pairs.jsonl")
    every = (
        Case(**{"fragment": "", **json.loads(line)})
        for line in stored.read_text(encoding="utf-8").splitlines()
    )
    if chosen.families:
        every = generated_cases(chosen.families)
    elif chosen.seed is not None:
        every = (nested_cases if chosen.nested else hard_cases if chosen.hard else fresh_cases)(chosen.seed)
    cases = [
        c for c in every if any(fnmatch(c.name, wanted) or c.fragment == wanted for wanted in chosen.cases)
    ]
    if not cases:
        sys.exit("no case matches --cases")
    timings: Timings = {}
    if chosen.load:
        saved = json.loads(chosen.load.read_text(encoding="utf-8"))
        if (saved["format_version"], saved["seconds"]) != (FORMAT_VERSION, chosen.seconds):
            sys.exit(f"{chosen.load} has format {saved['format_version']} and --seconds {saved['seconds']:g}")
        timings = {
            t: {name: Timing(**row) for name, row in rows.items()} for t, rows in saved["timings"].items()
        }
    for tool in chosen.tools:
        timings.setdefault(tool, {}).update(
            time_warm_crasp(cases, chosen.seconds)
            if tool == "crasp"
            else time_peer(tool, cases, chosen.seconds, chosen.jobs)
        )
        if chosen.save:
            raw = {
                t: {name: timing._asdict() for name, timing in rows.items()} for t, rows in timings.items()
            }
            saved = {"format_version": FORMAT_VERSION, "seconds": chosen.seconds, "timings": raw}
            write_text(chosen.save, json.dumps(saved, indent=1) + "\n")
    times_commands = "crasp" in chosen.tools and not chosen.no_commands
    report(cases, timings, whole_commands(cases, chosen.seconds) if times_commands else None)
    if chosen.plot:
        plot(chosen.plot, cases, timings, chosen.seconds)
    if any(timing.outcome == "WRONG" for rows in timings.values() for timing in rows.values()):
        sys.exit("a tool gave a wrong answer")
    for case in cases:
        if {rows[case.name].has_word for rows in timings.values() if case.name in rows} >= {True, False}:
            sys.exit(f"the tools disagree on {case.name}")


if __name__ == "__main__":
    main()
