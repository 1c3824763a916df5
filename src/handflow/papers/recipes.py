"""A paper's recipe, with the user's changes."""

from collections.abc import Mapping

import pydantic

from handflow.errors import HandflowError
from handflow.papers.c3d_ofmt import recipe as c3d_ofmt
from handflow.papers.mobilenet_lstm import recipe as mobilenet_lstm
from handflow.papers.settings import Part, Recipe, Schedule
from handflow.terms import Architecture, RecipeName

SEARCH = "search"
_PARTS = c3d_ofmt.PARTS | mobilenet_lstm.PARTS


def recipe_for(architecture: Architecture, name: RecipeName, changes: Mapping[str, str]) -> Recipe:
    """A change such as `epochs` goes to every part that has it, and one such as `c3d.epochs` to that part alone."""
    names = ("c3d", "ofmt-cnn") if architecture is Architecture.C3D_OFMT else (str(architecture),)
    used, parts = {"share"} if len(names) > 1 else set(), []

    def changed[Fields: pydantic.BaseModel](fields: Fields, part: str) -> Fields:
        keys = {key: field for field in type(fields).model_fields for key in (field, f"{part}.{field}")}
        used.update(keys)
        try:
            return fields.model_validate(
                fields.model_dump() | {keys[key]: changes[key] for key in keys if key in changes}
            )
        except pydantic.ValidationError as error:
            raise HandflowError(f"--set {error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from error

    for part in names:
        network, schedule = _PARTS[name, part]
        parts.append(Part(part, changed(network, part), changed(Schedule.model_validate(schedule), part)))
    if unknown := sorted(set(changes) - used):
        known = ", ".join(sorted(key for key in used if "." not in key))
        raise HandflowError(f"{architecture} has no setting {', '.join(unknown)}; it has {known}")
    return Recipe(tuple(parts), _share(changes.get("share", str(c3d_ofmt.PAPER_SHARE))) if len(parts) > 1 else 1.0)


def settings_of_part(recipe: Recipe, name: str, changes: Mapping[str, str]) -> dict[str, str]:
    """Those of the changes to a fused recipe that concern one part."""
    part = next(each for each in recipe.parts if each.name == name)
    fields = {*type(part.network).model_fields, *Schedule.model_fields}
    own = sorted((key for key in changes if key.removeprefix(f"{name}.") in fields), key=len)
    return {key.removeprefix(f"{name}."): changes[key] for key in own}


def _share(text: str) -> float | None:
    try:
        return None if text == SEARCH else pydantic.TypeAdapter(pydantic.confloat(ge=0, le=1)).validate_python(text)
    except pydantic.ValidationError:
        raise HandflowError(f"--set share: give a number from 0 to 1, or {SEARCH}") from None
