"""Commands that run a model. Each imports its work when it is called, so that `--help` is quick."""

from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import handflow
from handflow.cli.options import FolderFpsOption, JsonOption, ModelsOption, SensitivityOption, ViewOption
from handflow.cli.output import Failures, event_line, hands_line, show, show_json, tell
from handflow.cli.preview import PreviewOption, open_preview
from handflow.errors import HandflowError
from handflow.extras import need
from handflow.terms import FOLDER_FPS, SENSITIVITY, View


def demo(
    out: Annotated[Path, typer.Option(help="Where the annotated video goes.")] = Path("handflow-demo.mp4"),
) -> None:
    """See it work, with no camera or download."""
    from handflow.workflows import demo as workflow

    with Failures():
        show(f"Watching a rendered person who makes: {', '.join(workflow.PROGRAMME)}")
        for event in workflow.demo(out):
            show(event_line(event))
        show(f"The annotated video is {out}")
        show("Now try your camera: handflow watch 0")


def watch(
    sources: Annotated[list[str], typer.Argument(help="Video files, folders of frames, cameras or stream URLs.")],
    models: ModelsOption = None,
    view: ViewOption = View.FACING,
    as_json: JsonOption = False,
    sensitivity: SensitivityOption = SENSITIVITY,
    hands: Annotated[bool, typer.Option("--hands", help="Also say where the hands are, at each step.")] = False,
    preview: PreviewOption = False,
    draw: Annotated[Path | None, typer.Option(help="Write a video with the hands, scores and events.")] = None,
    actions: Annotated[Path | None, typer.Option(help="A TOML file that says what each gesture does.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what --actions would do, and do nothing.")] = False,
    reconnect: Annotated[bool, typer.Option(help="Keep trying a camera or live stream that stops.")] = True,
    folder_fps: FolderFpsOption = FOLDER_FPS,
) -> None:
    """Print gestures as they happen."""
    from handflow.runtime.events import Event, Sighting
    from handflow.video.cameras import is_camera
    from handflow.video.sources import Source, display_names, is_on_disk, source_of
    from handflow.workflows.watching import Watcher

    with Failures() as failures, ExitStack() as stack:
        if dry_run and not actions:
            raise HandflowError("--dry-run goes with --actions")
        if draw and len(sources) > 1:
            raise HandflowError("--draw writes one video, so it takes one source")
        loaded = handflow.load(*models or ())
        dispatcher = None
        if actions:
            from handflow.actions.dispatcher import Dispatcher
            from handflow.actions.plan import read_plan

            dispatcher = stack.enter_context(Dispatcher(read_plan(actions, loaded.labels), str(actions), dry_run))
        parsed: list[Source] = list(map(source_of, sources))
        monitor = open_preview(stack) if preview else None
        if any(map(is_camera, parsed)):
            tell(f"Watching for {', '.join(loaded.labels)}. Ctrl-C stops.")
        names, spoken_names, on_disk = display_names(sources), display_names(parsed), list(map(is_on_disk, parsed))
        views = {source: monitor.on_frame(name) for source, name in zip(parsed, names, strict=True)} if monitor else {}
        watcher = Watcher(loaded, view, folder_fps, reconnect, sensitivity, hands, views.__getitem__ if views else None)
        outcomes = ((0, event) for event in watcher.draw(parsed[0], draw)) if draw else watcher.watch_all(parsed)
        for index, news in stack.enter_context(closing(outcomes)):
            if isinstance(news, HandflowError):
                failures.report(news)
                continue
            outcome, suffix = None, f"  {spoken_names[index]}" if len(sources) > 1 else ""
            if dispatcher and isinstance(news, Event):
                outcome = dispatcher.handle(news, names[index], index if on_disk[index] else None)
            if as_json:
                show_json({"source": names[index], **asdict(news)})
            elif isinstance(news, Event | Sighting):
                show((event_line(news) if isinstance(news, Event) else hands_line(news.at, news.hands)) + suffix)
            if isinstance(news, Event):
                for action in outcome.started if outcome else ():
                    tell(f"{news.label}: {'would do' if dry_run else 'doing'}: {action}")
                if monitor:
                    monitor.note(names[index], news, outcome)


def classify(
    clips: Annotated[
        list[str], typer.Argument(help="Videos or folders of frames, with one gesture each, or photos of poses.")
    ],
    models: ModelsOption = None,
    view: ViewOption = View.FACING,
    as_json: JsonOption = False,
    folder_fps: FolderFpsOption = FOLDER_FPS,
) -> None:
    """Name the gesture in each clip or photo."""
    from handflow.video.sources import display_names
    from handflow.workflows.watching import Watcher

    names = display_names(clips)
    with Failures() as failures:
        for index, outcome in Watcher(handflow.load(*models or ()), view, folder_fps).classify_all(clips):
            if isinstance(outcome, HandflowError):
                failures.report(outcome)
            elif as_json:
                show_json({"source": names[index], **asdict(outcome)})
            else:
                show(f"{outcome.label:<12} {outcome.score:.2f}  {names[index]}")


def cameras(as_json: JsonOption = False) -> None:
    """List this machine's cameras. watch takes the number or the name."""
    from handflow.video.cameras import list_cameras

    found = list_cameras()
    for number, name in found.items():
        if as_json:
            show_json({"number": number, "name": name})
        else:
            show(f"{number:>2}  {name}")
    if not found:
        tell("No camera was found.")


def studio(
    folder: Annotated[
        Path, typer.Argument(help="The project: a folder for each gesture. It is made if need be.")
    ] = Path("gestures"),
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 8642, or a free one if that is taken.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Try, record, teach and use gestures, in your browser."""
    with Failures():
        need("studio")
        from handflow.studio.server import serve

        serve(folder, port, browser, lambda link: show(f"The studio is at {link} until you press Ctrl-C"))
