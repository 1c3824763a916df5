"""What must hold for any frame rate, view, grouping of frames and model file. The examples are seeded."""

from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import BUILT_IN, altered, perform, pushed, write_video

import handflow
from handflow import HandflowError
from handflow.runtime.model_file import Manifest, read_model_file, write_model_file
from handflow.video.sources import read_frames

SWIPES = {"swipe_left": "swipe_right", "swipe_right": "swipe_left"}
swipes = st.sampled_from(list(SWIPES))


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, database=None, deadline=None)


@cache
def frames_of(label):
    return perform(label)[0]


def all_events(stream, frames):
    return pushed(stream, frames) + stream.finish()


@pytest.fixture(scope="module")
def motion():
    return handflow.load(BUILT_IN)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@seeded(20)
@given(swipes, st.floats(10, 120), st.floats(0, 0.4), st.floats(-1e3, 2e9), st.integers(0, 2**32 - 1))
def test_any_frame_rate_jitter_and_clock_give_the_same_gesture(motion, label, rate, jitter, origin, seed):
    frames = frames_of(label)
    ticks = np.arange(1, frames[-1][1] * rate - 1)
    times = (ticks + np.random.default_rng(seed).uniform(-jitter, jitter, len(ticks))) / rate
    nearest = np.abs(times[:, None] - [seconds for _, seconds in frames]).argmin(axis=1)
    (usual,) = all_events(motion.stream(), frames)
    (event,) = all_events(motion.stream(), [(frames[n][0], origin + at) for n, at in zip(nearest, times, strict=True)])
    assert (event.label, event.at - origin) == (label, pytest.approx(usual.at, abs=0.35))


@seeded(10)
@given(st.lists(st.integers(1, 900), min_size=2, max_size=30), st.sampled_from(["mp4", "mkv", "ts"]))
def test_a_file_keeps_any_times(folder, gaps, suffix):
    seconds = np.cumsum(gaps) / 1000
    path = write_video(folder / f"a.{suffix}", [(np.zeros((16, 16, 3), np.uint8), each) for each in seconds])
    assert [frame.seconds for frame in read_frames(path)] == pytest.approx(seconds - seconds[0], abs=1e-3)


@seeded(10)
@given(swipes, st.integers(0, 40), st.integers(0, 40), st.integers(1, 3))
def test_a_flipped_video_in_the_other_view_gives_the_same_events(motion, label, columns, rows, every):
    frames = [(image[rows:, columns:], seconds) for image, seconds in frames_of(label)[::every]]
    flipped = [(image[:, ::-1], seconds) for image, seconds in frames]
    (event,), (other,) = all_events(motion.stream(), frames), all_events(motion.stream("mirror"), flipped)
    assert (other.label, other.at) == (event.label, pytest.approx(event.at, abs=0.11))
    assert [each.label for each in all_events(motion.stream(), flipped)] == [SWIPES[label]]


@seeded(10)
@given(st.lists(st.integers(0, 200), max_size=8))
def test_streams_that_take_turns_in_any_chunks_give_their_own_events(commands, cuts):
    streams, events = {label: commands.stream() for label in SWIPES}, {label: [] for label in SWIPES}
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        for label, stream in streams.items():
            events[label] += pushed(stream, frames_of(label)[start:end])
            assert sum(stream.scores.values()) == pytest.approx(1, abs=1e-3)
    assert events == {label: pushed(commands.stream(), frames_of(label)) for label in SWIPES}
    assert all(events.values())


@seeded(30)
@given(
    st.dictionaries(st.text().filter(lambda label: label != "none"), st.floats(0.01, 0.99), min_size=1),
    st.dictionaries(st.sampled_from(["step", "look", "clip"]), st.binary()),
    st.binary(),
)
def test_a_model_file_gives_back_what_was_written(folder, thresholds, graphs, weights):
    manifest = Manifest(inputs="any", labels=["none", *thresholds], thresholds=thresholds)
    write_model_file(folder / "a.handflow", manifest, graphs, weights)
    file = read_model_file(folder / "a.handflow")
    assert file.manifest.model_dump(mode="json") == manifest.model_dump(mode="json")
    assert (file.graphs, file.weights()) == (graphs, weights)


def spoilt(content):
    """A byte changed, bytes lost or the end cut off, mostly near the ends, where the structure is."""
    near = st.integers(0, 300)
    places = near | near.map(lambda back: len(content) - 1 - back) | st.integers(0, len(content) - 1)
    return st.builds(
        lambda at, new, lost: content[:at] + new + content[at + lost :],
        places,
        st.binary(max_size=1),
        st.sampled_from([1, 1, 1, 1, 7, len(content)]),
    )


def works_or_is_refused(path):
    try:
        stream = handflow.load(path).stream()
        all_events(stream, frames_of("swipe_left")[::6])
    except HandflowError:
        return False
    assert len(stream.scores) == len(stream.summary) > 1
    return True


@seeded(100)
@given(st.data())
def test_a_corrupt_file_is_refused_or_whole(folder, data):
    path, whole = folder / "a.handflow", read_model_file(BUILT_IN)
    path.write_bytes(data.draw(spoilt(BUILT_IN.read_bytes())))
    if works_or_is_refused(path):
        file = read_model_file(path)
        assert (file.manifest, file.graphs) == (whole.manifest, whole.graphs)
        with suppress(HandflowError):
            assert file.weights() == whole.weights()


@seeded(30)
@given(st.data())
def test_a_corrupt_graph_in_a_sound_archive_is_refused_or_runs(folder, data):
    works_or_is_refused(altered(folder / "a.handflow", data.draw(spoilt(read_model_file(BUILT_IN).graphs["step"]))))


@seeded(40)
@given(
    st.sampled_from(list(Manifest.model_fields)),
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(["c3d", "stream"]),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=5,
    ),
)
def test_any_value_in_the_manifest_is_refused_or_runs(folder, field, value):
    works_or_is_refused(altered(folder / "a.handflow", **{field: value}))
