"""The `handflow` command."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from handflow.cli import learn, make, recognise, serve
from handflow.cli.output import Warnings
from handflow.cli.stopping import stopping_cleanly
from handflow.urls import redact_urls


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with stopping_cleanly():
            try:
                return super().invoke(ctx)
            except Exception as error:  # Typer's usage errors have no public class, and quote the word at fault.
                if message := vars(error).get("message"):
                    vars(error)["message"] = redact_urls(str(message))
                raise


app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(recognise.demo)
app.command()(recognise.watch)
app.command()(serve.serve)
app.command()(recognise.classify)
app.command()(recognise.cameras)
app.command()(learn.train)
app.command("eval")(learn.evaluate)
app.command()(learn.reproduce)
app.command()(learn.inspect)
app.command()(learn.export)
app.command()(recognise.studio)
app.command()(make.template)
app.command()(make.simulate)
app.command()(make.rebuild)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"handflow {version('handflow')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Recognise hand gestures in video and webcams, on a CPU, with no hand tracker."""
    atexit.register(gc.freeze)  # Collecting garbage on the way out takes longer than classifying a clip.
    # Otherwise NumPy and OpenCV each start a thread on every core that spins for a while.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack the letters of a label or file name.
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("handflow")
    log.handlers, log.propagate = [Warnings()], False
