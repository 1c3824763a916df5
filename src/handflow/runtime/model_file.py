"""The .handflow file: a zip archive of a JSON manifest, an ONNX graph and safetensors weights."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pydantic

from handflow.errors import HandflowError
from handflow.files import replacing
from handflow.terms import NONE

SUFFIX = ".handflow"
FORMAT = 1
LARGEST_MEMBER_BYTES = 2**30
GRAPH_INPUTS = ["maps", "context", "state"]
GRAPH_OUTPUTS = ["event", "summary", "timing", "hand", "next_state"]
_MANIFEST, _GRAPH, _WEIGHTS = "manifest.json", "step.onnx", "weights.safetensors"


class Manifest(pydantic.BaseModel, frozen=True):
    format: int = FORMAT
    architecture: Literal["stream"] = "stream"
    inputs: str  # The name of the preprocessing, frame rate included.
    labels: Sequence[str] = pydantic.Field(min_length=2)
    repeating: Sequence[str] = ()  # Gestures that fire again while they go on.
    threshold: float = pydantic.Field(gt=0, lt=1)

    @pydantic.field_validator("labels")
    @classmethod
    def _none_comes_first(cls, labels: Sequence[str]) -> Sequence[str]:
        if labels[0] != NONE:
            raise ValueError(f"the first label must be {NONE!r}")
        return labels


def write_model_file(path: Path, manifest: Manifest, graph: bytes, weights: bytes) -> None:
    members = {_MANIFEST: manifest.model_dump_json(indent=1).encode(), _GRAPH: graph, _WEIGHTS: weights}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so the same weights give the same file.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_model_file(path: Path) -> tuple[Manifest, bytes]:
    """The manifest and the graph."""
    try:
        with zipfile.ZipFile(path) as archive:
            if max((member.file_size for member in archive.infolist()), default=0) > LARGEST_MEMBER_BYTES:
                raise HandflowError(f"{path}: unpacks to more than the limit of 1 GiB a member")
            fields = json.loads(archive.read(_MANIFEST))
            if fields["format"] > FORMAT:
                raise HandflowError(
                    f"{path}: is in format {fields['format']}, from a newer handflow; upgrade to use it"
                )
            return Manifest.model_validate(fields), archive.read(_GRAPH)
    except HandflowError:
        raise
    except OSError as error:
        raise HandflowError(f"{path}: cannot be read: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
        raise HandflowError(f"{path}: is damaged, or is not a handflow model") from error
