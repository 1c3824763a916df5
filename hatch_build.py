"""Chooses the OpenCV package that handflow depends on.

OpenCV comes as four packages that all write the folder `cv2`, so a second one breaks the first, and a requirement
cannot say "any of these".
"""

import os
import site
import sys
from importlib.metadata import distributions
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

DEFAULT = "opencv-contrib-python-headless"  # It needs no libGL, and has the flow of one of the papers.
PACKAGES = ("opencv-contrib-python", "opencv-python", DEFAULT, "opencv-python-headless")
OLDEST = "4.13"


def opencv_package() -> str:
    if wanted := os.environ.get("HANDFLOW_OPENCV"):
        if wanted not in PACKAGES:
            raise ValueError(f"HANDFLOW_OPENCV must be one of {', '.join(PACKAGES)}, not {wanted!r}")
        return wanted
    # pip builds with the environment's own Python, and only takes these folders off its path.
    folders = site.getsitepackages() + [site.getusersitepackages()] * (sys.prefix == sys.base_prefix)
    return next((name for name in PACKAGES if any(distributions(name=name, path=folders))), DEFAULT)


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = [*self.config["dependencies"], f"{opencv_package()}>={OLDEST}"]
