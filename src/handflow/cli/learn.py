"""Commands that train, measure and describe. Each imports its work when it is called, so that `--help` is quick."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from handflow.cli import tables
from handflow.cli.options import (
    BackboneOption,
    DataFpsOption,
    JsonOption,
    RecipeOption,
    SeedOption,
    SetOption,
    StepsOption,
    ViewOption,
    settings_from,
)
from handflow.cli.output import Failures, progress_bars, show, show_json, tell
from handflow.errors import HandflowError
from handflow.extras import need
from handflow.files import check_replaceable, check_writable
from handflow.terms import BUILT_IN_MODELS, Architecture, Paper, RecipeName, Split, View
from handflow.training.config import TrainConfig

_DATA_HELP = "Class folders, a CSV with path and label columns, or a published dataset."


def train(
    out: Annotated[Path, typer.Option(help="The model file to write, such as mine.handflow.")],
    data: Annotated[Path | None, typer.Argument(help=_DATA_HELP)] = None,
    arch: Annotated[Architecture, typer.Option(help="The network.")] = Architecture.STREAM,
    view: ViewOption = View.FACING,
    base: Annotated[
        str | None, typer.Option("--from", help="Add to this model's gestures: a built-in name or a file.")
    ] = None,
    paths: Annotated[
        list[Path] | None, typer.Option(help="Sketches to learn from, as SVG or JSON Lines. Repeat it for more files.")
    ] = None,
    appearance: Annotated[
        bool | None, typer.Option(help="Whether to use the hand's shape too. By default the clips decide.")
    ] = None,
    backbone: BackboneOption = None,
    fine_tune: Annotated[
        bool | None, typer.Option(help="Train a network, in place of keeping templates. By default, from 1,000 clips.")
    ] = None,
    steps: StepsOption = None,
    recipe: RecipeOption = RecipeName.FAST,
    changes: SetOption = None,
    skip_unreadable: Annotated[
        bool, typer.Option("--skip-unreadable", help="Go on without clips that cannot be read.")
    ] = False,
    folder_fps: DataFpsOption = None,
    seed: SeedOption = 0,
) -> None:
    """Teach a model your own gestures."""
    from handflow.training.distributed import DistributedContext
    from handflow.workflows import training

    config = TrainConfig(
        arch,
        view,
        seed,
        base,
        tuple(paths or ()),
        appearance,
        backbone,
        steps,
        skip_unreadable,
        recipe,
        settings_from(changes),
        fine_tune,
    )
    with Failures():
        with progress_bars(shown=DistributedContext().is_main) as progress:
            trained = training.train(data, out, config, progress, folder_fps)
        if DistributedContext().is_main:
            show(f"Learnt {', '.join(trained.labels)}" + (f" from {trained.clips} clips." if trained.clips else "."))
            for note in trained.outcome.notes:
                show(note)
            if trained.logs:
                show(f"TensorBoard logs are in {trained.logs}")
            show(f"Wrote {out}. Try it: handflow watch 0 --model {shlex.quote(out.as_posix())}")


def evaluate(
    data: Annotated[Path, typer.Argument(help=_DATA_HELP)],
    model: Annotated[
        str | None, typer.Option("--model", "-m", help="commands (the default), shapes, digits, or a .handflow file.")
    ] = None,
    arch: Annotated[Architecture | None, typer.Option(help="Train this network on each fold instead.")] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="How many folds to train and test (5).")] = None,
    grouped: Annotated[
        bool | None, typer.Option(help="Keep each person, scene or video in one fold. By default, if known.")
    ] = None,
    split: Annotated[Split | None, typer.Option(help="Which split to score. By default test, or else val.")] = None,
    events: Annotated[
        bool | None, typer.Option(help="Also watch each whole video. By default, if clips have a start and end.")
    ] = None,
    view: ViewOption = View.FACING,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page with the worst clips.")] = None,
    as_json: JsonOption = False,
    backbone: BackboneOption = None,
    steps: StepsOption = None,
    recipe: RecipeOption = RecipeName.FAST,
    changes: SetOption = None,
    folder_fps: DataFpsOption = None,
    seed: SeedOption = 0,
) -> None:
    """Measure a model on labelled clips, or a network by cross-validation."""
    from handflow.datasets.layouts import read_dataset
    from handflow.datasets.splits import check_groups
    from handflow.evaluation.report import write_report
    from handflow.workflows import cross_validation, evaluating

    with Failures() as failures:
        trains = bool(arch or folds)
        if trains and (model or split or events):
            raise HandflowError("--arch and --folds train new models, so they take no --model, --split or --events")
        if report:
            if report.suffix.lower() not in (".html", ".htm"):
                raise HandflowError(f"{report}: the name of a report must end in .html")
            check_replaceable(report)
            check_writable(report)
        dataset = read_dataset(data, folder_fps)
        with progress_bars() as progress:
            if trains:
                if grouped:
                    check_groups(dataset.clips)
                config = TrainConfig(
                    arch or Architecture.STREAM,
                    view,
                    seed,
                    backbone=backbone,
                    steps=steps,
                    recipe=recipe,
                    settings=settings_from(changes),
                )
                result = cross_validation.cross_validate(dataset, config, folds or 5, grouped is not False, progress)
            else:
                result = evaluating.evaluate(model or "commands", dataset, view, split, events, progress)
        for fault in result.unreadable:
            failures.report(HandflowError(fault))
        if as_json:
            show_json(result.figures())
        else:
            tables.show_evaluation(result)
        if report:
            write_report(report, result)
            tell(f"Wrote {report}")


def reproduce(
    paper: Annotated[Paper, typer.Argument(help="Whose protocol to run.")],
    data: Annotated[Path, typer.Argument(help="Graffiti or Jester as distributed, or any other dataset.")],
    out: Annotated[Path | None, typer.Option(help="The folder for the results. By default, reproduced-PAPER.")] = None,
    second: Annotated[Path | None, typer.Option(help="c3d-ofmt: a dataset to test on without training again.")] = None,
    folds: Annotated[int, typer.Option(min=2, help="c3d-ofmt: how many folds to divide the clips into.")] = 10,
    run_folds: Annotated[int | None, typer.Option(min=1, help="c3d-ofmt: test on only this many of them.")] = None,
    backbones: Annotated[
        bool, typer.Option(help="mobilenet-lstm: also compare the six backbones of its Table 3.")
    ] = True,
    grouped: Annotated[bool, typer.Option(help="Keep each person on one side, which the papers do not.")] = False,
    recipe: RecipeOption = RecipeName.PAPER,
    changes: SetOption = None,
    view: ViewOption = View.FACING,
    folder_fps: DataFpsOption = None,
    seed: SeedOption = 0,
) -> None:
    """Run a paper's protocol, and write its tables beside the published figures."""
    with Failures():
        need("train")
        from handflow.datasets.layouts import read_dataset
        from handflow.papers.c3d_ofmt import protocol as c3d_ofmt
        from handflow.papers.mobilenet_lstm import protocol as mobilenet_lstm
        from handflow.workflows.reproducing import KeptStudy

        if paper is Paper.MOBILENET_LSTM and (second or run_folds or folds != 10):
            raise HandflowError("--second, --folds and --run-folds are for c3d-ofmt")
        config = TrainConfig(Architecture(paper), view, seed, recipe=recipe, settings=settings_from(changes))
        dataset, other = read_dataset(data, folder_fps), read_dataset(second, folder_fps) if second else None
        with progress_bars() as progress:
            study = KeptStudy(out or Path(f"reproduced-{paper}"), config, grouped, progress)
            if paper is Paper.C3D_OFMT:
                c3d_ofmt.reproduce(study, dataset, other, folds, run_folds or folds)
            else:
                mobilenet_lstm.reproduce(study, dataset, backbones)
        for table in study.page.tables:
            show(table.title)
            tables.show_table(table.header, table.rows)
        show(f"Wrote {study.page.write()}")


def inspect(
    subject: Annotated[str, typer.Argument(help="A dataset, a .handflow file, or a built-in model's name.")],
    as_json: JsonOption = False,
    folder_fps: DataFpsOption = None,
) -> None:
    """Show what is in a dataset or model, and what is wrong with it."""
    from handflow.datasets.layouts import read_dataset
    from handflow.datasets.survey import survey
    from handflow.runtime.model import read_usable
    from handflow.runtime.model_file import SUFFIX

    with Failures() as failures:
        if subject.lower().endswith(SUFFIX) or (subject in BUILT_IN_MODELS and not Path(subject).exists()):
            file = read_usable(subject)
            facts = file.description | {"bytes": file.path.stat().st_size}
            (show_json if as_json else tables.show_facts)(facts)
            return
        with progress_bars() as progress:
            found = survey(read_dataset(Path(subject), folder_fps), progress)
        if as_json:
            show_json(asdict(found))
        else:
            tables.show_survey(found)
        for fault in found.faults:
            failures.report(HandflowError(fault))


def export(
    model: Annotated[str, typer.Argument(help="commands, poses, shapes, digits, or a .handflow file.")],
    out: Annotated[Path, typer.Option(help="The folder for the ONNX files and model.json.")],
    int8: Annotated[bool, typer.Option("--int8", help="Quantise the convolutions to 8 bits.")] = False,
    calibrate: Annotated[
        Path | None,
        typer.Option(help="A dataset that shows --int8 the range of your video. By default, rendered scenes."),
    ] = None,
    view: ViewOption = View.FACING,
) -> None:
    """Write a model as plain ONNX: one graph from pixels to events, and each network by itself."""
    from handflow.workflows import exporting

    with Failures():
        for path in exporting.export(model, out, int8, calibrate, view):
            show(f"Wrote {path}")
