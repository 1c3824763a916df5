"""The .handflow file: a zip archive of a JSON manifest, ONNX graphs and safetensors weights."""

import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import pydantic

from handflow.arrays import Floats
from handflow.errors import HandflowError
from handflow.files import replacing
from handflow.motion.clip_inputs import ClipInput
from handflow.terms import BUILT_IN_MODELS, MOST_GESTURES, NONE, SENSITIVITY, Architecture

SUFFIX = ".handflow"
BUILT_IN_FOLDER = Path(__file__).parent.parent / "models"
MOTION = BUILT_IN_FOLDER / f"motion{SUFFIX}"  # The motion stream of `commands` by itself, which teaching builds on.
FORMAT = 2  # Models that follow hands. The others are still written in format 1.
MOST_UNPACKED_BYTES, MOST_MANIFEST_BYTES = 2**31, 2**24
# Weights hardly compress, so a file that swells much further is built to fill the memory.
MOST_SWELLING, SMALL_BYTES = 10, 2**23
MOST_WINDOW_SECONDS = 20
_MANIFEST, _WEIGHTS = "manifest.json", "weights.safetensors"
_GRAPHS = ("step", "look", "clip", "detector", "head", "classifier")

Points = Annotated[Sequence[tuple[pydantic.FiniteFloat, pydantic.FiniteFloat]], pydantic.Field(min_length=2)]
WindowSeconds = Annotated[float, pydantic.Field(gt=0, le=MOST_WINDOW_SECONDS)]


class Taught(pydantic.BaseModel, frozen=True):
    """The gestures that one head of a `stream` model learnt together."""

    gestures: Sequence[str] = pydantic.Field(min_length=1)
    appearance: bool = False


class Manifest(pydantic.BaseModel, frozen=True):
    format: int = 1
    architecture: Architecture | Literal["hands"] = Architecture.STREAM
    inputs: str  # The name of the preprocessing, frame rate included.
    labels: Sequence[str] = pydantic.Field(min_length=2, max_length=MOST_GESTURES + 1)
    thresholds: Mapping[str, Annotated[float, pydantic.Field(gt=0, lt=1)]]
    repeating: Sequence[str] = ()  # Gestures that fire again while they go on.
    lulls: Mapping[str, pydantic.PositiveFloat] = {}  # Seconds that a gesture must stop for before it counts again.
    # Lowering a threshold's logit by this much doubles the false events.
    doubling_logit: Annotated[float, pydantic.Field(gt=0, le=10)] = 1.0
    backbone: str | None = None
    heads: Sequence[Taught] = ()
    paths: Mapping[str, Sequence[Points]] = {}  # Ways to draw each gesture, from which later teaching rehearses it.
    clip: Mapping[str, ClipInput] = {}  # For the papers' networks: the inputs of the graph, in order,
    window_seconds: WindowSeconds | None = None  # and how much `watch` shows it.
    settings: Mapping[str, pydantic.JsonValue] = {}  # How they were built and trained.

    @property
    def description(self) -> dict[str, object]:
        """What concerns someone who runs the model."""
        fields = self.model_dump(mode="json", exclude={"paths", "heads"})
        return {name: value for name, value in fields.items() if value}

    def by_label(self, scores: Floats | None) -> dict[str, float]:
        """With no scores, all is `none`."""
        if scores is None:
            return {label: float(label == NONE) for label in self.labels}
        return dict(zip(self.labels, scores.tolist(), strict=True))

    def thresholds_at(self, sensitivity: float) -> dict[str, float]:
        """Each quarter more doubles the false events."""
        odds = math.exp((sensitivity - SENSITIVITY) * 4 * self.doubling_logit)
        return {label: each / (each + (1 - each) * odds) for label, each in self.thresholds.items()}

    @pydantic.model_validator(mode="after")
    def _labels_agree(self) -> Self:
        if [NONE, *self.thresholds] != list(self.labels) or NONE in self.thresholds:
            raise ValueError(f"the labels must be {NONE!r}, and then those that have thresholds")
        return self


@dataclass(frozen=True)
class ModelFile:
    path: Path
    manifest: Manifest
    graphs: dict[str, bytes]

    def weights(self) -> bytes:
        with _opened(self.path) as archive:
            return _member(archive, _WEIGHTS)


def write_model_file(path: Path, manifest: Manifest, graphs: Mapping[str, bytes], weights: bytes | None = None) -> None:
    members = {
        _MANIFEST: manifest.model_dump_json().encode(),
        **{f"{name}.onnx": graph for name, graph in graphs.items()},
        **({_WEIGHTS: weights} if weights is not None else {}),
    }
    with replacing(path, durable=True) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so the same weights give the same file. Large weights hardly compress,
            # and would be slow to unpack.
            packing = zipfile.ZIP_DEFLATED if len(content) < 2**22 else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, packing)


def read_model_file(model: str | Path) -> ModelFile:
    """A built-in model by name, or a file by path."""
    path = BUILT_IN_FOLDER / f"{model}{SUFFIX}" if model in BUILT_IN_MODELS else Path(model)
    with _opened(path) as archive:
        fields = json.loads(_member(archive, _MANIFEST))
        if fields["format"] > FORMAT:
            raise HandflowError(f"{path}: is in format {fields['format']}, from a newer handflow; upgrade to use it")
        graphs = {name: _member(archive, f"{name}.onnx") for name in _GRAPHS if f"{name}.onnx" in archive.namelist()}
        return ModelFile(path, Manifest.model_validate(fields), graphs)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than its stated size. `ZipFile.read` unpacks a gigabyte before it checks that, or more with bzip2."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(name)
    with archive.open(member) as content:
        return content.read(member.file_size + 1)  # Reading to its end checks its checksum.


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        if not path.is_file():
            raise HandflowError(f"{path}: no such model file; the built-in models are {', '.join(BUILT_IN_MODELS)}")
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > MOST_UNPACKED_BYTES or archive.getinfo(_MANIFEST).file_size > MOST_MANIFEST_BYTES:
                raise HandflowError(f"{path}: unpacks to more than the limit of 2 GiB, or 16 MiB for its manifest")
            if unpacked > SMALL_BYTES + MOST_SWELLING * path.stat().st_size:
                raise HandflowError(f"{path}: unpacks to more than the limit of {MOST_SWELLING} times its size")
            yield archive
    except HandflowError:
        raise
    except OSError as error:
        raise HandflowError(f"{path}: cannot be read: {error.strerror or 'it is damaged'}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise HandflowError(f"{path}: is damaged, or is not a handflow model") from error
