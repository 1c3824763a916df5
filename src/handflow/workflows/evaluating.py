"""Scoring a model on a labelled dataset."""

from collections.abc import Callable
from pathlib import Path

from handflow.datasets.layouts import read_dataset
from handflow.errors import HandflowError
from handflow.evaluation.metrics import Confusion
from handflow.runtime.model import Model
from handflow.terms import NONE, Progress, View


def evaluate(
    model: Model,
    data: Path,
    view: View,
    folder_fps: float,
    skipped: Callable[[HandflowError], None],
    progress: Progress,
) -> Confusion:
    """An unreadable clip goes to `skipped`, and is left out of the count."""
    clips, known = read_dataset(data), {label.casefold(): label for label in (*model.labels, NONE)}
    if unknown := sorted({clip.label for clip in clips if clip.label.casefold() not in known}):
        raise HandflowError(
            f"{data}: the model has no label {', '.join(unknown)}; it knows {', '.join(known.values())}"
        )
    confusion = Confusion()
    for done, clip in enumerate(clips, 1):
        try:
            confusion.counts[
                known[clip.label.casefold()], model.classify_frames(clip.frames(folder_fps), view).label
            ] += 1
        except HandflowError as error:
            skipped(error)
        progress("Classifying", done, len(clips), "")
    if not confusion.clips:
        raise HandflowError(f"{data}: none of its clips could be read")
    return confusion
