"""Commands that make files. Each imports its work when it is called, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from handflow.cli.options import FolderFpsOption, SeedOption, ViewOption
from handflow.cli.output import Failures, progress_bars, show
from handflow.extras import need
from handflow.files import check_replaceable
from handflow.terms import FOLDER_FPS, TemplateKind, View


def template(
    clip: Annotated[str, typer.Argument(help="A video file or a folder of frames.")],
    out: Annotated[Path, typer.Option(help="The picture to write, such as template.png.")],
    kind: Annotated[TemplateKind, typer.Option(help="Which picture of the motion.")] = TemplateKind.OFMT,
    folder_fps: FolderFpsOption = FOLDER_FPS,
) -> None:
    """Draw a clip's motion as one picture."""
    from handflow.motion.templates import motion_template
    from handflow.video.sources import read_frames
    from handflow.video.writing import write_picture

    with Failures():
        check_replaceable(out, clip)
        write_picture(out, motion_template(read_frames(clip, folder_fps, finite=True), kind))
        show(f"Wrote {out}")


def simulate(
    out: Annotated[Path, typer.Option(help="A new or empty folder, for class folders and clips.csv.")],
    gestures: Annotated[str, typer.Option(help="commands, shapes or digits.")] = "commands",
    count: Annotated[
        int | None, typer.Option(min=1, help="Clips of each gesture (10), or of each given stroke (1).")
    ] = None,
    paths: Annotated[
        Path | None, typer.Option(help="Render these strokes instead: SVG, or JSON Lines of label and points.")
    ] = None,
    view: ViewOption = View.FACING,
    harsh: Annotated[
        bool, typer.Option("--harsh", help="Use the bad cameras, poor contrast and bystanders of training too.")
    ] = False,
    seed: SeedOption = 0,
) -> None:
    """Render labelled gesture video."""
    from handflow.simulate.clips import Order, write_clips
    from handflow.simulate.gestures import vocabulary
    from handflow.simulate.given_paths import read_paths

    with Failures():
        if paths:
            orders = [Order.of(sketch) for sketch in read_paths(paths)] * (count or 1)
        else:
            orders = [Order(gesture) for gesture in (*vocabulary(gestures), None)] * (count or 10)
        with progress_bars() as progress:
            write_clips(orders, out, view, harsh, seed, progress)
        show(f"Wrote {len(orders)} clips to {out}")


def rebuild(
    out: Annotated[Path, typer.Option(help="The folder for the model files.")],
    work: Annotated[Path, typer.Option(help="A folder for rendered scenes and checkpoints. Reuse it to resume.")],
    scenes: Annotated[int, typer.Option(min=1, help="How many scenes to render; each takes about 0.25 MB.")] = 100_000,
    steps: Annotated[int, typer.Option(min=1, help="How many batches to train on.")] = 20_000,
    batch: Annotated[int, typer.Option(min=1, max=8, help="Multiplies the 40 scenes in a batch.")] = 1,
    photos: Annotated[
        Path | None,
        typer.Option(help="A folder of real pictures. With it, the networks that follow hands are trained."),
    ] = None,
    seed: SeedOption = 0,
) -> None:
    """Train the built-in models again."""
    with Failures():
        need("train")
        with progress_bars() as progress:
            if photos:
                need("rebuild")
                from handflow.training.hands.config import Recipe
                from handflow.workflows.rebuild_hands import rebuild_hands

                rebuild_hands(out, work, photos, Recipe(seed), progress)
            else:
                from handflow.workflows import rebuild as workflow

                workflow.rebuild(out, work, scenes, steps, batch, seed, progress)
        show(f"Wrote the built-in models to {out}")
