"""The `handflow` command."""

from typing import Annotated

import typer

from handflow.cli import make, recognise

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(recognise.demo)
app.command()(recognise.watch)
app.command()(recognise.classify)
app.command("eval")(recognise.evaluate)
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
