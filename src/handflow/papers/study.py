"""What a paper's protocol asks of whoever runs it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from handflow.datasets.clips import Clip
from handflow.evaluation.metrics import Scorecard
from handflow.evaluation.results_page import History, ResultsPage
from handflow.terms import Architecture, RecipeName, View

Model = tuple[Architecture, Mapping[str, str]]  # With the changes to its recipe.


class Run(Protocol):
    @property
    def model(self) -> Path: ...

    @property
    def parameters(self) -> int: ...

    @property
    def history(self) -> History: ...


class Study(Protocol):
    page: ResultsPage
    recipe: RecipeName
    changes: Mapping[str, str]
    seed: int
    view: View
    grouped: bool

    def take(self, clips: Sequence[Clip]) -> list[Clip]:
        """Checks them, and drops their splits, since a protocol makes its own."""

    def forecast(self, models: Sequence[Model], train: Sequence[Clip], val: Sequence[Clip], folds: int = 1) -> None:
        """Tells the user how long these will take, if each fold is about this size."""

    def train(self, name: str, model: Model, train: Sequence[Clip], val: Sequence[Clip]) -> Run: ...

    def test(self, run: Run, clips: Sequence[Clip]) -> Scorecard: ...
