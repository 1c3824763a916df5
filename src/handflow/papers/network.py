"""What the papers' networks have in common."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class ClipNetwork(nn.Module, ABC):
    """Takes a batch of each of its settings' `inputs`, in order, and gives logits."""

    classifier: nn.Linear

    @abstractmethod
    def features(self, *inputs: Tensor) -> Tensor:
        """What the classifier is given."""

    def forward(self, *inputs: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.features(*inputs))
        return logits
