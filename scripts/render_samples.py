"""Render the demo's clip and the tests' photos of poses. They use no real picture. It needs the `rebuild` extra.

python scripts/render_samples.py
"""

from pathlib import Path

import numpy as np

from handflow.simulate.camera import Shot
from handflow.simulate.gestures import vocabulary
from handflow.simulate.rigged.poses import poses_scene
from handflow.simulate.rigged.renderer import Renderer, Shots
from handflow.simulate.rigged.rig import build_rig
from handflow.simulate.rigged.staging import RiggedStage
from handflow.simulate.rng import Rng
from handflow.terms import POSES
from handflow.video.writing import video_writer, write_picture
from handflow.workflows.demo import CLIP, PROGRAMME

PHOTOS = Path(__file__).parent.parent / "tests" / "photos"
DEMO_SEED, RATE = 130, 20  # In this one, every gesture is large, in view and recognised.


def demo_frames(renderer, seed, height=360):
    gestures = {gesture.label: gesture for gesture in vocabulary("commands")}
    stage = RiggedStage(Shot.MEDIUM, Rng(906, seed), aspect=4 / 3)
    for label in PROGRAMME:
        stage.pause(0.6)
        stage.gesture(gestures[label])
    stage.pause(0.6)
    scene = stage.rigged(company=0)
    times = np.arange(0, scene.seconds, 1 / RATE)
    shots = Shots(times, 0.008, np.tile([0.0, 0, 1, 0], (len(times), 1)), height * 4 // 3, height, supersampling=1)
    return zip(renderer.render(scene, shots, harsh=False)[:, :, ::-1, :3].copy(), times.tolist(), strict=True)


def write_photos(renderer):
    """Two of each pose, as they come."""
    counts = dict.fromkeys(POSES, 0)
    for seed in range(1000):
        scene, (label,) = poses_scene(1, Rng(907, seed))
        if counts.get(label, 2) < 2:
            counts[label] += 1
            times = np.array([0.95])
            hands = scene.hands([person.at(times) for person in scene.people])
            window = *hands.centre[0, scene.acting_hand], 6 * hands.size[0, scene.acting_hand], 0
            (frame,) = renderer.render(scene, Shots(times, 0.005, np.array([window]), 256, 192), harsh=False)
            write_picture(PHOTOS / label / f"{counts[label]}.jpg", frame[..., :3].copy())


if __name__ == "__main__":
    renderer = Renderer(build_rig(), photos=None)
    write_photos(renderer)
    with video_writer(CLIP) as write:
        for image, seconds in demo_frames(renderer, DEMO_SEED):
            write(image, seconds)
