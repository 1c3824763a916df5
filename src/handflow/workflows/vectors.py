"""Test vectors for an export: a rendered swipe, and what each stage of the pipeline makes of it."""

import json
from itertools import islice

import cv2
import numpy as np

from handflow.pipeline.player import Player
from handflow.runtime.graph import Graph
from handflow.video.sources import read_frames
from handflow.workflows.demo import CLIP

FRAMES, VECTORS = "vectors.png", "vectors.json"
SWIPE, SIZE, DECIMALS = (10, 52, 2), (128, 96), 4  # The first, last and stride of the clip's frames.
LARGE, LARGE_STRIDE = 1000, 7  # An output of more numbers is given only for one frame in so many.


def vectors_of(pipeline: Graph) -> dict[str, bytes]:
    player, pictures, frames = Player(pipeline), [], []
    for index, frame in enumerate(islice(read_frames(CLIP), *SWIPE)):
        pictures.append(cv2.resize(frame.image, SIZE, interpolation=cv2.INTER_AREA))
        outputs = {
            name: values.astype(float).round(DECIMALS).ravel().tolist()
            for name, values in player.push(pictures[-1], frame.seconds).items()
            if values.size <= LARGE or (index + 1) % LARGE_STRIDE == 0
        }
        frames.append({"seconds": frame.seconds, "outputs": outputs})
    vectors = {"width": SIZE[0], "height": SIZE[1], "frames": frames}
    column = cv2.cvtColor(np.vstack(pictures), cv2.COLOR_RGB2BGR)
    return {
        FRAMES: cv2.imencode(".png", column, [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].tobytes(),
        VECTORS: json.dumps(vectors, separators=(",", ":")).encode(),
    }
