"""The `--preview` of `watch` and `serve`."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from handflow.cli.output import tell
from handflow.extras import need

if TYPE_CHECKING:
    from handflow.studio.monitor import Monitor

PreviewOption = Annotated[
    bool, typer.Option("--preview", help="Show the picture, hands, scores and actions in a page on this machine.")
]


def open_preview(stack: ExitStack) -> Monitor:
    need("serve")
    from handflow.studio.monitor import Monitor

    monitor = Monitor()
    tell(f"The preview is at {stack.enter_context(monitor.hosted())}")
    return monitor
