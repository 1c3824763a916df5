"""What a user asks of training. It goes unchanged from the command line to the training loop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from handflow.terms import Architecture, RecipeName, View


@dataclass(frozen=True)
class TrainConfig:
    architecture: Architecture = Architecture.STREAM
    view: View = View.FACING
    seed: int = 0
    base: str | None = None  # A model whose gestures are kept.
    paths: Sequence[Path] = ()
    appearance: bool | None = None  # None lets the clips decide.
    backbone: str | None = None
    steps: int | None = None
    skip_unreadable: bool = False
    recipe: RecipeName = RecipeName.FAST
    settings: Mapping[str, str] = field(default_factory=dict)  # Changes to the recipe.
    fine_tune: bool | None = None  # None lets the number of clips decide.
    class_sketches: Sequence[Path] = ()  # Each is labelled by its folder.
