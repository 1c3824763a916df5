"""Draw docs/gestures.png, from the simulator's paths and rendered hands. It needs the `rebuild` extra.

python scripts/draw_gestures.py
"""

import io
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import PIL.Image

from handflow.motion.paths import evenly_spaced, normalised
from handflow.runtime.graph import Graph
from handflow.runtime.hands.readers import look_at
from handflow.runtime.model_file import read_model_file
from handflow.simulate.gestures import vocabulary
from handflow.simulate.rigged.poses import poses_scene
from handflow.simulate.rigged.renderer import Renderer, Shots
from handflow.simulate.rigged.rig import build_rig
from handflow.simulate.rng import Rng
from handflow.terms import NONE, POSES, VOCABULARIES

ROOT, BLUE, COLUMNS = Path(__file__).parent.parent, "#1f6feb", 9


def draw_movement(axes, gesture):
    if gesture.depth:  # A hand that comes nearer grows.
        for radius in (0.2, 0.5):
            axes.add_patch(plt.Circle((0, 0), radius, fill=False, color=BLUE, linestyle="--"))
        points = np.array([(0.14, -0.14), (0.35, -0.35)])[:: gesture.depth]
    else:
        points = np.column_stack([np.arange(5) % 2, np.arange(5) / 10]) if gesture.waving else gesture.paths[0]
        points = normalised(evenly_spaced(points, 200))
        points -= points.max(axis=0) / 2
    axes.plot(*points.T, color=BLUE, linewidth=2)
    axes.plot(*points[0], "o", color=BLUE)
    axes.annotate("", points[-1], points[-2], arrowprops={"arrowstyle": "-|>", "color": BLUE, "mutation_scale": 18})
    axes.set(xlim=(-0.65, 0.65), ylim=(0.65, -0.65), aspect="equal")


def clearest_poses(renderer):
    classifier, best = Graph(read_model_file("poses").graphs["classifier"]), {}
    for seed in range(16):
        (scene, labels), times = poses_scene(10, Rng(908, seed)), np.arange(10) + 0.95
        hands = scene.hands([person.at(times) for person in scene.people])
        centres, sizes = hands.centre[:, scene.acting_hand], hands.size[:, scene.acting_hand]
        shots = Shots(times, 0.005, np.column_stack([centres, 3.2 * sizes, 0 * sizes]), 96, 96)
        for label, frame in zip(labels, renderer.render(scene, shots, harsh=False), strict=True):
            picture = frame[..., :3].copy()
            clarity = look_at(classifier, picture, 0j, 1 / 3.2).scores[(NONE, *POSES).index(label)] ** 4 * picture.std()
            best[label] = max(best.get(label, (0, None)), (clarity, picture), key=lambda each: each[0])
    return {label: picture for label, (_, picture) in best.items()}


if __name__ == "__main__":
    movements = {gesture.label: gesture for name in VOCABULARIES for gesture in vocabulary(name)}
    figure, grid = plt.subplots(4, COLUMNS, figsize=(9, 4.8), dpi=100, layout="constrained")
    for axes in grid.flat:
        axes.axis("off")
    for axes, (label, gesture) in zip(grid[:-1].flat, movements.items(), strict=False):
        draw_movement(axes, gesture)
        axes.set_title(label, size=9)
    pictures = clearest_poses(Renderer(build_rig(), photos=None))
    for axes, label in zip(grid[-1], POSES, strict=True):
        axes.imshow(pictures[label])
        axes.set_title(label, size=9)
    figure.savefig(picture := io.BytesIO())
    PIL.Image.open(picture).convert("RGB").quantize(200).save(ROOT / "docs" / "gestures.png", optimize=True)
