"""Train `commands` and `poses`, from rendered scenes and real photos."""

import hashlib
from pathlib import Path

from handflow.datasets.cache import code_digest
from handflow.errors import HandflowError
from handflow.simulate.rigged.photos import FOLDERS, Photos
from handflow.terms import Progress
from handflow.training.hands.config import Recipe
from handflow.training.hands.packaging import write_commands, write_poses
from handflow.training.hands.stages import Stages


def rebuild_hands(out: Path, work: Path, photos: Path, recipe: Recipe, progress: Progress) -> None:
    """Data and checkpoints are kept in `work`, so a run that is stopped goes on where it was."""
    if missing := [name for name in FOLDERS if not (photos / name).is_dir()]:
        raise HandflowError(f"{photos}: has no folder {', '.join(missing)}; docs/models.md lists the photos")
    labels = work / "labels"
    if not (labels / "labels.json").exists():
        raise HandflowError(f"{photos}: is not labelled yet; run: python scripts/label_photos.py {photos} {labels}")
    code = code_digest(("networks", "runtime", "simulate", "training"))
    folder = work / f"hands-{hashlib.sha256(f'{code}{recipe}'.encode()).hexdigest()[:12]}"
    stages = Stages(recipe, Photos(photos, labels), folder, progress)
    write_poses(stages, out)
    write_commands(stages, out)
