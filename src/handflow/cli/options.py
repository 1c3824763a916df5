"""Options that several commands share."""

from typing import Annotated

import typer

from handflow.terms import View

ModelOption = Annotated[str, typer.Option("--model", "-m", help="commands, shapes, digits, or a .handflow file.")]
ViewOption = Annotated[
    View,
    typer.Option(
        help="facing: a camera looking at you. mirror: a selfie recording. first-person: it looks where you look."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Write one JSON object a line, and nothing else, to stdout.")]
FolderFpsOption = Annotated[
    float, typer.Option(help="Frames a second of a folder of frames. Videos have their own times.")
]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
