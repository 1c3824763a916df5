"""Options that several commands share."""

from typing import Annotated

import typer

from handflow.terms import RecipeName, View

ModelsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--model", "-m", help="commands (the default), poses, shapes, digits, or a .handflow file. Repeat it for more."
    ),
]
SensitivityOption = Annotated[
    float, typer.Option(min=0, max=1, help="Higher misses fewer gestures. Each 0.25 more doubles the false events.")
]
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
DataFpsOption = Annotated[
    float | None,
    typer.Option(min=0.1, max=1000, help="Frames a second of folders of frames. By default the dataset's own, or 15."),
]
BackboneOption = Annotated[
    str | None, typer.Option(help="The ImageNet network: a timm or Hugging Face name, or a folder that holds one.")
]
StepsOption = Annotated[
    int | None, typer.Option(min=1, help="How many batches to train on. By default the data decides.")
]
RecipeOption = Annotated[
    RecipeName, typer.Option(help="For the papers' networks. fast: minutes on a CPU. paper: the paper to the letter.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Change a setting of the recipe, such as epochs=20. Repeat it for more."
    ),
]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]


def settings_from(changes: list[str] | None) -> dict[str, str]:
    if malformed := [change for change in changes or () if "=" not in change]:
        raise typer.BadParameter(f"write NAME=VALUE, not {malformed[0]}", param_hint="--set")
    return {name.strip(): value for name, _, value in (change.partition("=") for change in changes or ())}
