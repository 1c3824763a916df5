"""A network that has seen no `none` clips names any movement. This tells whether a clip is like those it has seen."""

import torch
from torch import Tensor, nn
from torch.nn import functional

# The reach is this many times the distance that this share of the training clips keep to, since new clips lie farther.
MARGIN, SHARE = 1.5, 0.95
LEAST_REACH = 0.02


class Novelty(nn.Module):
    """The cosine distance of a clip's last features from each class's mean. Above 1, it is out of reach."""

    centre: Tensor
    directions: Tensor
    reach: Tensor

    def __init__(self, classes: int, size: int) -> None:
        super().__init__()
        for name, shape in {"centre": (size,), "directions": (classes, size), "reach": ()}.items():
            self.register_buffer(name, torch.ones(shape))

    def fit(self, features: Tensor, classes: Tensor) -> None:
        """`features` is clips x size."""
        self.centre = features.mean(dim=0)
        units = functional.normalize(features - self.centre, dim=1)
        sums = torch.zeros_like(self.directions).index_add(0, classes, units)
        self.directions = functional.normalize(sums, dim=1)
        # Each clip is measured against the rest of its class.
        distances = (1 - torch.cosine_similarity(units, sums[classes] - units))[classes.bincount()[classes] > 1]
        usual = distances.quantile(SHARE) if len(distances) else torch.zeros(())
        self.reach = (MARGIN * usual).clamp(min=LEAST_REACH)

    def forward(self, features: Tensor) -> Tensor:
        return (1 - self.directions @ functional.normalize(features - self.centre, dim=0)) / self.reach
