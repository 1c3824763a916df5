import signal
from functools import cache

import numpy as np
import pytest
from media import FIGURES, cli, moving_pattern, perform, write_video

import handflow
import handflow.training  # Before torch, as the command does: it sets how torch's threads wait.
from handflow.simulate.gestures import Gesture

# These train, render at length or drive a browser. The slowest is first.
SLOW_FILES = (
    "test_teaching",
    "test_footage",
    "test_contract",
    "test_papers",
    "test_recognition",
    "test_studio_page",
    "test_mishaps",
    "test_training",
    "test_pipeline",
    "test_studio_editing",
    "test_rigged",
    "test_docs",
    "test_studio_firefox",
    "test_endurance",
    "test_paper_recipes",
)


def pytest_configure():
    """A background job starts deaf to Ctrl-C, which many tests press."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process, and so do the files that use the taught models, which are slow to make.

    The slowest go first, so that the processes finish together.
    """

    def group_of(item):
        return "test_teaching" if item.path.stem == "test_contract" else item.path.stem

    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
        if item.path.stem in SLOW_FILES:
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: (*SLOW_FILES, group_of(item)).index(group_of(item)))


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """One for the whole run, since worker processes keep the environment that they started with."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANDFLOW_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def figures(tmp_path_factory):
    """Untrimmed rendered clips of paths that no built-in model knows: train/ has two of each, and test/ four."""
    data = tmp_path_factory.mktemp("figures")
    for index, (label, points) in enumerate(FIGURES.items()):
        for take in range(6):
            folder = data / ("train" if take < 2 else "test") / label
            folder.mkdir(parents=True, exist_ok=True)
            gesture = Gesture(label, (np.array(points, float),), size=(0.6, 0.9))
            write_video(folder / f"{take}.mp4", perform(gesture, seed=10 * index + take)[0])
    return data


@pytest.fixture(scope="session")
def patterns(tmp_path_factory):
    """Two classes that move alike and look different. train/ has five of each, and test/ two."""
    data = tmp_path_factory.mktemp("patterns")
    for label in ("bars", "spots"):
        for take in range(7):
            folder = data / ("train" if take < 5 else "test") / label
            folder.mkdir(parents=True, exist_ok=True)
            write_video(folder / f"{take}.mp4", moving_pattern(label, take))
    return data


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """A small timm folder with random weights, so that no test needs the network."""
    import timm
    import torch

    torch.manual_seed(0)
    network, folder = timm.create_model("mobilenetv2_035"), tmp_path_factory.mktemp("hub") / "backbone"
    for _ in range(40):  # Settles its batch norms, without which its maps fade to nothing.
        network.forward_features(torch.nn.functional.interpolate(torch.randn(4, 3, 16, 16), 64, mode="bilinear"))
    timm.models.save_for_hf(network, folder, safe_serialization=True)
    return folder


def trained(folder, name, *arguments):
    result = cli("train", *arguments, "--out", folder / f"{name}.handflow")
    assert result.exit_code == 0, result.output
    return folder / f"{name}.handflow"


@pytest.fixture(scope="session")
def by_sight(patterns, backbone, tmp_path_factory):
    return trained(tmp_path_factory.mktemp("models"), "by_sight", patterns, "--backbone", backbone)


@pytest.fixture(scope="session")
def fine_tuned(patterns, backbone, tmp_path_factory):
    options = "--backbone", backbone, "--fine-tune", "--steps", 90
    return trained(tmp_path_factory.mktemp("models"), "fine_tuned", patterns, *options)


@pytest.fixture(scope="session")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "zed.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"><path d="M0 0H9L0 9H9"/></svg>')
    return trained(folder, "extended", "--paths", folder / "zed.svg", "--from", "commands")


@pytest.fixture(scope="session")
def paper_model(patterns, backbone, tmp_path_factory):
    """Gives a briefly trained model of an architecture."""

    @cache
    def model(architecture):
        small = ["--backbone", backbone, "--set", "pixels=64", "--set", "frames=4"] * (architecture == "mobilenet-lstm")
        return trained(
            tmp_path_factory.mktemp("models"),
            architecture,
            patterns,
            "--arch",
            architecture,
            "--set",
            "epochs=4",
            *small,
        )

    return model


@pytest.fixture(scope="session")
def taught(figures, tmp_path_factory):
    """With no flags, as a new user would."""
    return trained(tmp_path_factory.mktemp("models"), "figures", figures)


@pytest.fixture(scope="session")
def commands():
    return handflow.load("commands")


@pytest.fixture(scope="session")
def swipe_frames():
    """A rendered swipe_left before a facing camera, as (image, seconds)."""
    return perform("swipe_left")[0]


@pytest.fixture(scope="session")
def swipe_clip(swipe_frames, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clips") / "swipe.mp4", swipe_frames)
