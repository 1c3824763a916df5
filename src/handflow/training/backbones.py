"""An ImageNet backbone as a graph. Making it needs torch, so it is made once and kept in the cache."""

from pathlib import Path

from handflow.datasets.cache import TRAINING_CODE, cache_folder, code_digest, content_digest, key_of
from handflow.errors import HandflowError
from handflow.extras import need
from handflow.files import replacing
from handflow.motion.looks import LOOK_CELLS, LOOK_PIXELS
from handflow.terms import DEFAULT_BACKBONE


def backbone_graph(source: str | None) -> tuple[str, bytes]:
    """With its name."""
    source = source or DEFAULT_BACKBONE
    folder = Path(source) if Path(source).is_dir() else None
    contents = [content_digest(file) for file in sorted(folder.iterdir()) if file.is_file()] if folder else source
    path = cache_folder() / "backbones" / f"{key_of(contents, code_digest(TRAINING_CODE))}.onnx"
    if not path.exists():
        need("train", "telling these gestures apart by their appearance")
        with replacing(path, durable=True) as draft:
            draft.write_bytes(_exported(source))
    return folder.resolve().name if folder else source, path.read_bytes()


def _exported(source: str) -> bytes:
    from handflow.networks.appearance import LookStep
    from handflow.networks.backbones import Backbone
    from handflow.training.export import look_graph

    backbone = Backbone(source, "middle")
    channels, side = backbone.shape_for(LOOK_PIXELS)
    if side != LOOK_CELLS:
        raise HandflowError(f"the backbone {source} has no stage at a sixteenth of the picture; try {DEFAULT_BACKBONE}")
    return look_graph(LookStep(backbone, channels))
