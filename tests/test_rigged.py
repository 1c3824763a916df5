"""The 3D simulator, and the recipe that trains the networks which follow hands. They need the `rebuild` extra."""

import json
import os
from dataclasses import replace
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

import handflow
from handflow.runtime.hands import detections as columns
from handflow.runtime.model_file import read_model_file
from handflow.simulate.camera import Shot
from handflow.simulate.gestures import vocabulary
from handflow.simulate.rigged.photos import FOLDERS, clutter
from handflow.simulate.rigged.poses import pose_of, poses_scene
from handflow.simulate.rigged.skeleton import HandShape
from handflow.simulate.rigged.staging import RiggedStage, commands_scene
from handflow.simulate.rng import Rng
from handflow.terms import NONE, POSES
from handflow.training.hands.config import Recipe, Training

needs_gl = pytest.mark.skipif(not (find_spec("anny") or os.environ.get("CI")), reason="no `rebuild` extra")


def hands_of(scene, times):
    return scene.hands([person.at(np.array(times)) for person in scene.people])


def test_a_swipe_s_fingertip_goes_the_way_of_its_label():
    ways, checked = {"swipe_left": (-1, 0), "swipe_right": (1, 0), "swipe_up": (0, -1), "swipe_down": (0, 1)}, []
    for scene in (commands_scene(Rng(903, seed)) for seed in range(80)):
        for span in (each for each in scene.spans if each.label in ways):
            start, end = hands_of(scene, [span.start, span.end]).landmarks[:, scene.acting_hand, 8, :2]
            checked.append((end - start) @ ways[span.label] > 0.7 * np.linalg.norm(end - start))
    assert len(checked) > 40
    assert np.mean(checked) > 0.9


def test_the_rule_that_labels_photos_agrees_with_the_poses_that_are_rendered():
    pairs = []
    for seed in range(20):
        scene, labels = poses_scene(10, Rng(904, seed))
        landmarks = hands_of(scene, np.arange(10) + 0.95).landmarks[:, scene.acting_hand]
        pairs += [(label, pose_of(each)) for label, each in zip(labels, landmarks, strict=True)]
    named = [(shown, read) for shown, read in pairs if read not in (None, NONE)]
    assert {read for _, read in named} == set(POSES)
    assert np.mean([shown == read for shown, read in named]) > 0.9


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """A work folder, and stand-ins for the photos, labelled as scripts/label_photos.py would."""
    photos, work, rng = tmp_path_factory.mktemp("photos"), tmp_path_factory.mktemp("work"), Rng(0)
    face, marks = [[170, 100], [210, 100], [190, 120], [190, 145], [145, 110], [235, 110]], {}
    scene, _ = poses_scene(1, rng)
    hand = hands_of(scene, [0.95])
    points = (hand.landmarks[0, 0] - hand.landmarks[0, 0, 0]) / hand.size[0, 0] * 30 + (90, 150, 0)
    for kind in FOLDERS:
        name = f"{kind}/0000.jpg"
        for folder in (photos, work / "labels"):
            (folder / kind).mkdir(parents=True)
            cv2.imwrite(str(folder / name), clutter(rng))
        hands = [points.tolist()] * (kind in ("hands", "people", "photos", "signing"))
        marks[name] = {"faces": [face] * (kind == "faces"), "hands": hands, "body": None}
    cv2.imwrite(str(work / "labels" / "faces" / "0000.png"), np.full((256, 384), 255, np.uint8))
    (photos / "photos" / "clips.csv").write_text("path,label\n0000.jpg,fist\n")
    (work / "labels" / "labels.json").write_text(json.dumps(marks))
    return photos, work


@pytest.fixture(scope="module")
def rig(studio):
    from handflow.simulate.rigged.rig import build_rig

    path = next(studio[1].glob("*/rig.npz"), studio[1] / "rig.npz")
    if not path.exists():
        build_rig().write(path)
    return path


@needs_gl
def test_the_recipe_resumes_and_makes_models_that_run(studio, tmp_path, swipe_clip):
    from handflow.workflows.rebuild_hands import rebuild_hands

    (photos, work), brief, stages = studio, Training(steps=3, batch=8, rate=1e-3, second_share=0.5), []
    recipe = Recipe(0, 3, 8, brief, 2, 8, brief, 2, 0.02, 12, brief, 3, brief, 4, 30)

    def progress(stage, done, total, remark):
        stages.append(stage)
        if stages.count("Making rendered-pairs") == 1 and stage == "Making rendered-pairs":
            raise InterruptedError

    with pytest.raises(InterruptedError):
        rebuild_hands(tmp_path, work, photos, recipe, progress)
    rebuild_hands(tmp_path, work, photos, recipe, progress)
    assert stages.count("Making rendered-crops") == stages.count("Making rendered-pairs") == 1
    model = handflow.load(tmp_path / "commands.handflow", tmp_path / "poses.handflow")
    assert model.labels == (*handflow.load("commands").labels, *POSES)
    assert sum(model.classify(swipe_clip).scores.values()) == pytest.approx(1, abs=1e-3)


@needs_gl
def test_a_swipe_with_two_fingers_is_told_from_one_with_an_open_hand(rig, tmp_path):
    from handflow.simulate.rigged.renderer import Shots, renderer_of

    def swipe(fingers, seed):
        stage = RiggedStage(Shot.MEDIUM, rng := Rng(909, seed), pointing=True, aspect=4 / 3)
        stage.gesture(vocabulary("commands")[0], ready=True)
        scene = stage.rigged(0, replace(HandShape.any(rng), leading=fingers, spread=1.2))
        times = np.arange(max(0, scene.spans[0].start - 0.6), scene.spans[0].end + 0.7, 1 / 15)
        shots = Shots(times, 0.008, np.tile([0.0, 0, 1, 0], (len(times), 1)), 256, 192, supersampling=1)
        return list(renderer_of(rig, None).render(scene, shots, harsh=False)[:, :, ::-1, :3].copy())

    shapes = {"two": (0, 1, 1, 0, 0), "open": (1,) * 5}
    taught, tested = (
        {name: [swipe(fingers, seed) for seed in seeds] for name, fingers in shapes.items()}
        for seeds in (range(3), range(3, 8))
    )
    model = handflow.train(taught, tmp_path / "m.handflow")
    assert "classifier" in read_model_file(tmp_path / "m.handflow").graphs
    assert handflow.evaluate(model, tested).accuracy >= 0.8


@needs_gl
def test_a_rendered_hand_is_where_its_label_says(rig):
    from handflow.simulate.rigged.renderer import Shots, renderer_of
    from handflow.training.hands.truth import true_detections

    gaps = []
    for seed in range(6):
        scene, _ = poses_scene(1, Rng(905, seed))
        hand = true_detections(hands_of(scene, [0.95]), np.zeros(1, int))[0, scene.acting_hand]
        window = [*hand[columns.PLACE] + hand[columns.SIZE] * np.array([0.5, -0.5]), 4 * hand[columns.SIZE], 0]
        (frame,) = renderer_of(rig, None).render(scene, Shots(np.array([0.95]), 0.01, np.array([window]), 64, 64))
        gaps.append(np.linalg.norm(np.argwhere(frame[..., 3] > 128).mean(axis=0) - (40, 24)) / 16)
    assert np.median(gaps) < 0.4
