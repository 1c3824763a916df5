"""Times every feature, through each interface that has it, beside a baseline from the same run.

    python benchmarks/run.py [PART...] [--peer PEER_PYTHON] [--footage VIDEO...] [--plot OUT.png]

A ratio is handflow's time over the baseline's, so less is better. Quick work is the median of up to seven runs, taken
in turn with its baseline's. The video is rendered, has sensor noise, and shows a gesture every 3 s.
It needs the dev extra.
"""

import argparse
import compileall
import math
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

from figures import OURS, THEIRS, bar_axes, print_header, print_row
from speed import learning, live, pushing, running, studio
from speed.inputs import Inputs

import handflow
from handflow.parallel import cores

PARTS = {
    "start": running.start,
    "load": running.load,
    "classify": running.classify,
    "watch": running.watch,
    "cameras": live.cameras,
    "push": pushing.push,
    "draw": running.draw,
    "template": running.template,
    "actions": live.actions,
    "inspect": learning.inspect,
    "simulate": learning.simulate,
    "train": learning.train,
    "eval": learning.evaluate,
    "export": learning.export,
    "studio": studio.studio,
    "teach": studio.teach,
    "browser": studio.browser,
}


def duration(times):
    by_clock, by_cpu = times
    seconds, kind = (by_cpu, " of CPU") if math.isnan(by_clock) else (by_clock, "")
    return (f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms") + kind


def ratio(value):
    return "" if math.isnan(value) else f"1/{1 / value:.1f}" if value < 0.5 else f"{value:.2f}"


def print_part(name, rows):
    print(f"\n### {name}\n")
    print_header("Through", "Input", "Time", "Baseline", "Its time", "Ratio", "In CPU time", "Target")
    for row in rows:
        target = row.target and f"{ratio(row.target)}: {'met' if row.ratio <= row.target else 'missed'}"
        ours, theirs = duration(row.ours), duration(row.theirs)
        print_row(row.interface, row.subject, ours, row.baseline, theirs, *map(ratio, row.ratios), target or "")
        yield name, row


def plot(results, out):
    """A line for each part, and a dot for each of its rows."""
    names = list(dict.fromkeys(name for name, _ in results))
    axes = bar_axes(names, 0.24)
    for interface, colour, marker in (("Python", OURS, "o"), ("Command", "#d9730d", "s"), ("Studio", "#1a7f37", "D")):
        chosen = [(row.ratio, names.index(name)) for name, row in results if row.interface == interface]
        if chosen:
            axes.scatter(*zip(*chosen, strict=True), 24, colour, marker=marker, label=interface, alpha=0.8, lw=0)
    axes.axvline(1, color=THEIRS, zorder=0)
    axes.grid(axis="y", color="#eceef1")
    axes.set(xscale="log", axisbelow=True, xlabel="handflow's time over its baseline's, for each input")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.figure.legend(loc="outside upper right", ncols=3, frameon=False)
    axes.figure.savefig(out)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all: {', '.join(PARTS)}")
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="where video is kept for the next run")
    parser.add_argument("--quick", action="store_true", help="only the smallest inputs")
    parser.add_argument("--peer", help="the Python of another environment, with mediapipe==0.10.21, for push")
    parser.add_argument("--footage", type=Path, nargs="+", default=(), help="real gestures for push")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--screenshot", type=Path, help="where the browser part saves a picture of the studio")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    print(f"{cores()} cores, {platform.machine()}, Python {platform.python_version()}")
    compileall.compile_dir(Path(handflow.__file__).parent, quiet=1)  # As pip has done for the baselines' libraries.
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HANDFLOW_CACHE"] = str(Path(scratch, "cache"))
        inputs = Inputs(options.work, Path(scratch), options.quick, options.peer, options.footage, options.screenshot)
        for name in options.parts or PARTS:
            started = time.monotonic()
            results += print_part(name, PARTS[name](inputs))
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
