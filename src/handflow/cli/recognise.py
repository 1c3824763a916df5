"""Commands that run a model. Each imports its work when it is called, so that `--help` is quick."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import handflow
from handflow.cli.options import FolderFpsOption, JsonOption, ModelOption, ViewOption
from handflow.cli.output import Failures, event_line, printable, progress_bars, show, show_json, tell
from handflow.errors import HandflowError
from handflow.terms import FOLDER_FPS, View


def demo(
    out: Annotated[Path, typer.Option(help="Where the annotated video goes.")] = Path("handflow-demo.mp4"),
) -> None:
    """See it work, with no camera or download."""
    from handflow.workflows import demo as workflow

    with Failures():
        show(f"Rendering a person who makes: {', '.join(workflow.PROGRAMME)}")
        for event in workflow.demo(out):
            show(event_line(event))
        show(f"The annotated video is {out}")
        show("Now try your camera: handflow watch 0")


def watch(
    sources: Annotated[
        list[str], typer.Argument(help="Video files, folders of frames, camera numbers or stream URLs.")
    ],
    model: ModelOption = "commands",
    view: ViewOption = View.FACING,
    as_json: JsonOption = False,
    draw: Annotated[Path | None, typer.Option(help="Write a video with the hand's trail, scores and events.")] = None,
    folder_fps: FolderFpsOption = FOLDER_FPS,
) -> None:
    """Print gestures as they happen."""
    from handflow.video.sources import display_name
    from handflow.workflows.watching import watch_all, watch_and_draw

    with Failures() as failures:
        if draw and len(sources) > 1:
            raise HandflowError("--draw writes one video, so it takes one source")
        loaded = handflow.load(model)
        parsed = [int(source) if source.isdecimal() else source for source in sources]
        events = partial(watch_and_draw, loaded, out=draw) if draw else loaded.watch
        if any(isinstance(source, int) for source in parsed):
            tell(f"Watching for {', '.join(loaded.labels)}. Ctrl-C stops.")
        for index, outcome in watch_all(parsed, partial(events, view=view, folder_fps=folder_fps)):
            if isinstance(outcome, HandflowError):
                failures.report(outcome)
            elif as_json:
                show_json({"source": display_name(sources[index]), **asdict(outcome)})
            else:
                show(event_line(outcome) + (f"  {display_name(parsed[index])}" if len(sources) > 1 else ""))


def classify(
    clips: Annotated[list[str], typer.Argument(help="Video files or folders of frames, with one gesture each.")],
    model: ModelOption = "commands",
    view: ViewOption = View.FACING,
    as_json: JsonOption = False,
    folder_fps: FolderFpsOption = FOLDER_FPS,
) -> None:
    """Name the gesture in each clip."""
    from handflow.video.sources import display_name

    with Failures() as failures:
        loaded = handflow.load(model)
        for clip in clips:
            try:
                prediction = loaded.classify(clip, view, folder_fps)
            except HandflowError as error:
                failures.report(error)
                continue
            if as_json:
                show_json({"source": display_name(clip), **asdict(prediction)})
            else:
                show(f"{prediction.label:<12} {prediction.score:.2f}  {display_name(clip)}")


def evaluate(
    data: Annotated[Path, typer.Argument(help="Class folders, or a CSV with path and label columns.")],
    model: ModelOption = "commands",
    view: ViewOption = View.FACING,
    as_json: JsonOption = False,
    folder_fps: FolderFpsOption = FOLDER_FPS,
) -> None:
    """Measure accuracy and confusion on labelled clips."""
    from handflow.workflows import evaluating

    with Failures() as failures:
        with progress_bars() as progress:
            confusion = evaluating.evaluate(handflow.load(model), data, view, folder_fps, failures.report, progress)
        if as_json:
            figures = {"accuracy": confusion.accuracy, "clips": confusion.clips, "unreadable": failures.count}
            show_json({**figures, "confusion": confusion.table})
        else:
            show(f"Accuracy {confusion.accuracy:.1%} on {confusion.clips} clips")
            _show_confusion(confusion.table)


def _show_confusion(table: dict[str, dict[str, int]]) -> None:
    """A list of mistakes for each label, since a full matrix is wider than a terminal."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    rows = Table("Label", "Right", "Taken for", box=box.SIMPLE_HEAD)
    for truth, guesses in table.items():
        mistakes = ", ".join(f"{guess} ({count})" for guess, count in guesses.items() if count and guess != truth)
        rows.add_row(printable(truth), f"{guesses[truth]}/{sum(guesses.values())}", printable(mistakes))
    Console(markup=False, emoji=False).print(rows)
