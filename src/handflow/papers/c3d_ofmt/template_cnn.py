"""The paper's 2D network, for motion templates."""

from torch import Tensor, nn

from handflow.papers.c3d_ofmt.c3d import DROPOUT, initialise_for_relu
from handflow.papers.c3d_ofmt.recipe import TemplateSettings
from handflow.papers.network import ClipNetwork


class TemplateCNN(ClipNetwork):
    def __init__(self, settings: TemplateSettings, classes: int) -> None:
        super().__init__()

        def stage(before: int, after: int, kernel: int) -> nn.Module:
            norm = nn.BatchNorm2d(after) if settings.norm else nn.Identity()
            return nn.Sequential(nn.Conv2d(before, after, kernel), norm, nn.ReLU(), nn.MaxPool2d(2))

        (given,) = settings.inputs.values()
        self._zero, self._scale = (128, 64) if given.is_flow else (0, 255)
        side = ((settings.pixels - 2) // 2 - 4) // 2  # Without padding, as in LeNet.
        self.layers = nn.Sequential(
            *(stage(given.steps * given.shape[-1], 32, 3), stage(32, 64, 5), nn.Flatten()),
            *(nn.Linear(64 * side**2, 1024), nn.ReLU(), nn.Dropout(DROPOUT)),
        )
        self.classifier = nn.Linear(1024, classes)
        initialise_for_relu(self)

    def features(self, *inputs: Tensor) -> Tensor:
        (template,) = inputs  # Clips x steps x height x width x channels, from 0 to 255.
        planes = template.permute(0, 1, 4, 2, 3).flatten(1, 2).float()
        features: Tensor = self.layers((planes - self._zero) / self._scale)
        return features
