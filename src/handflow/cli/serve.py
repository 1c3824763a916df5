"""The `serve` command."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from handflow.cli.output import Failures, adjustment_line, event_line, show, tell
from handflow.cli.preview import PreviewOption, open_preview


def serve(
    config: Annotated[Path, typer.Argument(help="A TOML file that names the cameras and says what each does.")],
    check: Annotated[bool, typer.Option("--check", help="Check the file, and open nothing.")] = False,
    preview: PreviewOption = False,
) -> None:
    """Watch named cameras and run their actions, until it is stopped."""
    from handflow.runtime.events import Event
    from handflow.serve.service import Service

    with Failures(), ExitStack() as stack:
        service = Service(config)
        cameras = ", ".join(service.camera_names)
        if check:
            return show(f"{config} is in order. Its cameras: {cameras}")
        if monitor := open_preview(stack) if preview else None:
            service.preview = monitor.on_frame
        stack.enter_context(_on_hangup(service.request_reload))
        stack.enter_context(service)
        tell(f"Watching {cameras}. Ctrl-C stops.")
        for camera, about, outcome in service.reports():
            if monitor:
                monitor.note(camera, about, outcome)
            line = event_line(about) if isinstance(about, Event) else adjustment_line(about)
            show(f"{line}  {camera}" + (f": {'; '.join(outcome.started)}" if outcome.started else ""))
    return None


@contextmanager
def _on_hangup(reload: Callable[[], None]) -> Iterator[None]:
    if not hasattr(signal, "SIGHUP"):  # Windows.
        yield
        return
    earlier = signal.signal(signal.SIGHUP, lambda *_: reload())
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, earlier)
