"""The .handflow file: a zip archive of a JSON manifest, ONNX graphs and safetensors weights."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pydantic

from handflow.arrays import Arrays, Floats
from handflow.errors import HandflowError
from handflow.files import replacing
from handflow.motion.clip_inputs import ClipInput
from handflow.terms import BUILT_IN_MODELS, MOST_GESTURES, NONE, SENSITIVITY, Architecture

SUFFIX = ".handflow"
BUILT_IN_FOLDER = Path(__file__).parent.parent / "models"
MOTION = BUILT_IN_FOLDER / f"motion{SUFFIX}"  # The motion stream of `commands` by itself, which fine-tuning builds on.
FORMAT = 2  # Models that follow hands, match templates or have parts. The others are still written in format 1.
MOST_UNPACKED_BYTES, MOST_MANIFEST_BYTES = 2**31, 2**24
# Weights hardly compress, so a file that swells much further is built to fill the memory.
MOST_SWELLING, SMALL_BYTES = 10, 2**23
MOST_WINDOW_SECONDS = 20
_MANIFEST, _WEIGHTS = "manifest.json", "weights.safetensors"
_GRAPHS = ("step", "look", "clip", "detector", "head", "classifier", "segmenter")
_ARRAYS = ("classes", "paths", "embeddings", "descriptions", "pathless")
MOST_PARTS = 16

Points = Annotated[Sequence[tuple[pydantic.FiniteFloat, pydantic.FiniteFloat]], pydantic.Field(min_length=2)]
WindowSeconds = Annotated[float, pydantic.Field(gt=0, le=MOST_WINDOW_SECONDS)]


class Taught(pydantic.BaseModel, frozen=True):
    """The gestures that one head of a `stream` model learnt together."""

    gestures: Sequence[str] = pydantic.Field(min_length=1)
    appearance: bool = False


class Manifest(pydantic.BaseModel, frozen=True):
    format: int = 1
    architecture: Architecture | Literal["hands", "taught"] = Architecture.STREAM
    inputs: str  # The name of the preprocessing, frame rate included.
    labels: Sequence[str] = pydantic.Field(min_length=2, max_length=MOST_GESTURES + 1)
    thresholds: Mapping[str, Annotated[float, pydantic.Field(gt=0, lt=1)]]
    repeating: Sequence[str] = ()  # Gestures that fire again while they go on.
    lulls: Mapping[str, pydantic.PositiveFloat] = {}  # Seconds that a gesture must stop for before it counts again.
    # Lowering a threshold's logit by this much doubles the false events.
    doubling_logit: Annotated[float, pydantic.Field(gt=0, le=10)] = 1.0
    backbone: str | None = None
    heads: Sequence[Taught] = ()
    paths: Mapping[str, Sequence[Points]] = {}  # Ways to draw each gesture.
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
    arrays: Arrays = field(default_factory=dict)  # A taught model's templates.
    parts: Sequence[ModelFile] = ()  # Other models that run beside it, such as the one that it was added to.

    @property
    def models(self) -> list[ModelFile]:
        return [self, *self.parts]

    @property
    def labels(self) -> list[str]:
        """Of all its models, with `none` first and then the oldest."""
        return list(dict.fromkeys(label for each in reversed(self.models) for label in each.manifest.labels))

    @property
    def description(self) -> dict[str, object]:
        parts = {"labels": self.labels, "parts": [each.manifest.description for each in self.models]}
        return self.manifest.description | (parts if self.parts else {})

    def write(self, path: Path) -> None:
        if len(self.parts) > MOST_PARTS:
            raise HandflowError(f"{path}: would hold more than the limit of {MOST_PARTS} other models")
        main = replace(self, manifest=self.manifest.model_copy(update={"format": FORMAT})) if self.parts else self
        folders = {"": main} | {f"parts/{number}/": part for number, part in enumerate(self.parts)}
        _write(path, {folder + name: each for folder, file in folders.items() for name, each in _members(file).items()})

    def weights(self) -> bytes:
        with _opened(self.path) as archive:
            return _member(archive, _WEIGHTS)


def write_model_file(path: Path, manifest: Manifest, graphs: Mapping[str, bytes], weights: bytes | None = None) -> None:
    _write(path, _members(ModelFile(path, manifest, dict(graphs))) | ({} if weights is None else {_WEIGHTS: weights}))


def _members(file: ModelFile) -> dict[str, bytes]:
    members = {_MANIFEST: file.manifest.model_dump_json().encode()}
    members |= {f"{name}.onnx": graph for name, graph in file.graphs.items()}
    for name, values in file.arrays.items():
        np.save(content := io.BytesIO(), values, allow_pickle=False)
        members[f"{name}.npy"] = content.getvalue()
    return members


def _write(path: Path, members: Mapping[str, bytes]) -> None:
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
        folders = (f"parts/{number}/" for number in range(MOST_PARTS))
        parts = [_read(archive, path, folder) for folder in folders if folder + _MANIFEST in archive.namelist()]
        return replace(_read(archive, path, ""), parts=parts)


def _read(archive: zipfile.ZipFile, path: Path, folder: str) -> ModelFile:
    def members(names: Sequence[str], suffix: str) -> dict[str, bytes]:
        present = set(archive.namelist())
        return {name: _member(archive, folder + name + suffix) for name in names if folder + name + suffix in present}

    fields = json.loads(_member(archive, folder + _MANIFEST))
    if fields["format"] > FORMAT:
        raise HandflowError(f"{path}: is in format {fields['format']}, from a newer handflow; upgrade to use it")
    arrays = {name: np.lib.format.read_array(io.BytesIO(each)) for name, each in members(_ARRAYS, ".npy").items()}
    return ModelFile(path, Manifest.model_validate(fields), members(_GRAPHS, ".onnx"), arrays)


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
            manifests = sum(each.file_size for each in archive.infolist() if each.filename.endswith(_MANIFEST))
            if unpacked > MOST_UNPACKED_BYTES or manifests > MOST_MANIFEST_BYTES:
                raise HandflowError(f"{path}: unpacks to more than the limit of 2 GiB, or 16 MiB for its manifest")
            if unpacked > SMALL_BYTES + MOST_SWELLING * path.stat().st_size:
                raise HandflowError(f"{path}: unpacks to more than the limit of {MOST_SWELLING} times its size")
            yield archive
    except HandflowError:
        raise
    except OSError as error:
        raise HandflowError(f"{path}: cannot be read: {error.strerror or 'it is damaged'}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        MemoryError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise HandflowError(f"{path}: is damaged, or is not a handflow model") from error
