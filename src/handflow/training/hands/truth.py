"""The detections that a perfect detector would give. NaN stands for what is not known."""

import numpy as np

from handflow.arrays import Floats
from handflow.runtime.hands import detections as columns
from handflow.simulate.rigged.scene import Hands
from handflow.simulate.rigged.skeleton import INDEX_TIP

ARM_METRES, FURTHEST_PALMS = 0.6, 9
DOUBTFUL = -1.0  # The score of a hand that may be found or not.


def true_detections(hands: Hands, earlier: Floats) -> Floats:
    """Times x hands x COLUMNS, in picture heights from its middle. `earlier` is the index of each time's last one."""
    centre, tip, size = hands.centre, hands.landmarks[:, :, INDEX_TIP, :2], hands.size[..., None]
    flows = [(each - each[earlier]) / size for each in (centre, tip, hands.neck)]
    reaches = [
        np.clip((each - centre) / size, -FURTHEST_PALMS, FURTHEST_PALMS) for each in (tip, hands.elbow, hands.neck)
    ]
    extension = 1 - np.stack([hands.curls[..., 1], hands.curls[..., 2:].mean(axis=-1)], axis=-1)
    held = hands.axes[..., 1, :], hands.axes[..., 2, :], extension, hands.ahead[..., None] / ARM_METRES
    parts = [np.ones_like(size), centre, size, *flows, np.log(size / size[earlier]), *reaches, *held]
    detections = np.concatenate(parts, axis=-1).astype(np.float32)
    assert detections.shape[-1] == columns.COLUMNS
    return detections
