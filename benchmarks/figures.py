"""What the benchmarks' tables and plots share."""

import matplotlib.pyplot as plt

OURS, THEIRS = "#1f6feb", "#b0b6bf"


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    print_row(*cells)
    print("|---" * len(cells) + "|")


def bar_axes(names, inches_a_row):
    """For horizontal bars, with the first name at the top."""
    _, axes = plt.subplots(figsize=(7.5, 0.9 + inches_a_row * len(names)), dpi=100, layout="constrained")
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    return axes
