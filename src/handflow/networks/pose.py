"""Names the shape of one hand, from a crop round it."""

import torch
from torch import Tensor, nn

from handflow.networks.layers import Convolution, PatchStem
from handflow.terms import NONE, POSES

NO_HAND = "no hand"
CLASSES = (NO_HAND, NONE, *POSES)
EMBEDDING, LANDMARKS = 128, 21


class PoseClassifier(nn.Module):
    """Landmarks are learnt as well, since they teach it fingers, and they say where a better crop would be."""

    def __init__(self) -> None:
        super().__init__()
        widths = [
            (16, 32, 2),
            (32, 32, 1),
            (32, 48, 1),
            (48, 80, 2),
            (80, 80, 1),
            (80, 80, 1),
            (80, 128, 2),
            (128, 128, 1),
            (128, 128, 1),
            (128, 128, 2),
        ]
        self.stem = PatchStem(1, 2, 16)
        self.trunk = nn.Sequential(*(Convolution(*each) for each in widths))
        self.embed = nn.Sequential(nn.Linear(4 * 128, EMBEDDING), nn.ReLU())
        self.name, self.locate = nn.Linear(EMBEDDING, len(CLASSES)), nn.Linear(EMBEDDING, 3 + 2 * LANDMARKS)

    def outputs(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits; the palm's place and log size, then the landmarks, in the crop's palm lengths; and the embedding."""
        embedding = self.embed(self.trunk(self.stem(crops[:, None])).permute(0, 2, 3, 1).flatten(1))
        return self.name(embedding).float(), self.locate(embedding).float(), embedding

    def forward(self, crop: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, places, embedding = self.outputs(crop[None])
        return torch.softmax(logits[0], 0), places[0, :3], torch.cat([places[0, 3:], embedding[0]])
