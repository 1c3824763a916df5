import pytest
from media import perform, write_video

import handflow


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
