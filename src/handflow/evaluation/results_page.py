"""Tables and plots, as a Markdown page with its figures and numbers beside it. Needs matplotlib."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from handflow.datasets.clips import Clip
from handflow.evaluation.metrics import Scorecard
from handflow.files import SIGNATURE, check_replaceable, replacing
from handflow.motion.templates import motion_template
from handflow.terms import TemplateKind, View

History = Sequence[Mapping[str, float]]
MOST_TEMPLATES = 12
_FIGURES = _CURVES, _CONFUSION, _TEMPLATES = "curves", "confusion", "templates"
_SIGNED_IN = {".png": "Software", ".svg": "Creator"}
_COLUMNS = "model", "dataset", "recipe", "clips", "accuracy", "interval_low", "interval_high"
_AS_TYPED: Any = {"text.parse_math": False}  # Or a label with dollar signs would be a formula.


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class ResultsPage:
    def __init__(self, folder: Path, title: str, recipe: str) -> None:
        """`recipe` heads every table, since tables get copied without their page."""
        self.path, self._blocks, self._recipe = folder / "results.md", [f"# {title}, with {recipe}"], recipe
        self._json, self._csv = self.path.with_suffix(".json"), self.path.with_suffix(".csv")
        self.tables: list[Table] = []
        self._scores: list[dict[str, object]] = []
        self._histories: Mapping[str, Sequence[History]] = {}
        figures = [folder / (name + suffix) for name in _FIGURES for suffix in _SIGNED_IN]
        # A CSV has no room for a signature, so it goes by that of the JSON.
        for path in (self.path, self._json if self._json.exists() else self._csv, *figures):
            check_replaceable(path)

    def record(self, cards: Mapping[str, Scorecard], dataset: str = "first") -> None:
        """For the JSON and CSV, unrounded."""
        for name, card in cards.items():
            if card.answers:
                cells = name, dataset, self._recipe, len(card.answers), card.accuracy, *card.interval
                self._scores.append(dict(zip(_COLUMNS, cells, strict=True)) | {"confusion": card.confusion})

    def say(self, text: str) -> None:
        self._blocks.append(_escaped(text))

    def table(self, title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        title = f"{title} ({self._recipe})"
        self.tables.append(Table(title, header, rows))
        lines = (" | ".join(_escaped(str(cell)) for cell in row) for row in (header, ["---"] * len(header), *rows))
        self._blocks += [f"## {title}", "\n".join(f"| {line} |" for line in lines)]

    def curves(self, histories: Mapping[str, Sequence[History]]) -> None:
        """Each model may have been trained on several folds."""
        self._histories = histories
        figure = Figure((3.6 * len(histories), 5.6), layout="constrained")
        grid = figure.subplots(2, len(histories), squeeze=False, sharex="col", sharey="row")
        for column, (name, folds) in zip(grid.T, histories.items(), strict=True):
            for axes, measure in zip(column, ("loss", "accuracy"), strict=True):
                for key, label, colour in ((measure, "training", "C0"), (f"val {measure}", "validation", "C1")):
                    for index, rounds in enumerate(folds):
                        points = [each["epoch"] for each in rounds], [each[key] for each in rounds]
                        axes.plot(*points, ".-", color=colour, alpha=0.7, label=None if index else label)
                axes.set_ylabel(measure)
            column[0].set_title(name)
            column[1].set_xlabel("epoch")
        grid[0, 0].legend()
        self._add("Loss and accuracy", _CURVES, figure)

    @matplotlib.rc_context(_AS_TYPED)
    def confusions(self, cards: Mapping[str, Scorecard]) -> None:
        labels = {label for card in cards.values() for label in card.classes}
        side = 3 + 0.25 * min(len(labels), 60) + 0.09 * max(map(len, labels))
        figure = Figure((side * len(cards), side), layout="constrained")
        for axes, (name, card) in zip(figure.subplots(1, len(cards), squeeze=False)[0], cards.items(), strict=True):
            table = card.confusion
            counts, guesses = np.array([list(row.values()) for row in table.values()]), list(next(iter(table.values())))
            axes.imshow(counts / counts.sum(axis=1, keepdims=True), cmap="Blues", vmin=0, vmax=1.6)
            for row, column in np.argwhere(counts):
                axes.text(column, row, counts[row, column], ha="center", va="center", size=8)
            axes.set_xticks(range(len(guesses)), guesses, rotation=90)
            axes.set_yticks(range(len(table)), list(table))
            axes.set(title=name, xlabel="answer", ylabel="true label")
        self._add("Confusion on the test clips", _CONFUSION, figure)

    @matplotlib.rc_context(_AS_TYPED)
    def templates(self, clips: Sequence[Clip], view: View) -> None:
        clips, kinds = sorted(clips, key=lambda clip: clip.label)[:MOST_TEMPLATES], list(TemplateKind)[:4]
        figure = Figure((1.7 * len(clips), 5.8), layout="constrained")
        for column, clip in zip(figure.subplots(len(kinds), len(clips), squeeze=False).T, clips, strict=True):
            for axes, kind in zip(column, kinds, strict=True):
                picture = motion_template(clip.frames(), kind)
                axes.imshow(picture[:, ::-1] if view.reverses_sides else picture, cmap="gray", vmin=0, vmax=255)
                axes.set(xticks=[], yticks=[], ylabel=kind.upper() if clip is clips[0] else None)
            column[0].set_title(clip.label, size=9)
        self._add("Motion templates, as the performer sees them", _TEMPLATES, figure)

    def write(self) -> Path:
        with replacing(self.path) as draft:
            draft.write_text("\n\n".join([*self._blocks, f"{SIGNATURE}.\n"]), "utf-8", errors="replace")
        tables = [each._asdict() for each in self.tables]
        numbers = {"generator": SIGNATURE, "scores": self._scores, "tables": tables, "curves": self._histories}
        with replacing(self._json) as draft:
            draft.write_text(json.dumps(numbers, indent=1))
        with replacing(self._csv) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, _COLUMNS, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(self._scores)
        return self.path

    def _add(self, title: str, name: str, figure: Figure) -> None:
        for suffix, field in _SIGNED_IN.items():
            with replacing(self.path.with_name(name + suffix)) as draft:
                figure.savefig(draft, dpi=110, bbox_inches="tight", metadata={field: SIGNATURE})
        self._blocks += [f"## {title}", f"![{title}]({name}.png)"]


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*<>\[\]|&$~]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
