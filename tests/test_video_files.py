from fractions import Fraction

import numpy as np
import pytest
from media import moving_square, write_folder, write_video

from handflow import HandflowError
from handflow.video.sources import read_frames
from handflow.video.writing import video_writer


def times(source, **options):
    return [frame.seconds for frame in read_frames(source, **options)]


def at(seconds):
    return [(image, when) for (image, _), when in zip(moving_square(), seconds, strict=False)]


def test_times_come_from_timestamps_not_the_claimed_rate(tmp_path):
    seconds = [0, 0.04, 0.3, 0.35, 1.0]
    assert times(write_video(tmp_path / "a.webm", at(seconds), "libvpx", rate=1000)) == pytest.approx(seconds)


def test_times_start_at_the_first_frame(tmp_path):
    assert times(write_video(tmp_path / "a.ts", at([50, 50.1, 50.2]))) == pytest.approx([0, 0.1, 0.2])


def test_time_goes_on_across_joined_recordings(tmp_path):
    part = write_video(tmp_path / "part.ts", at(np.arange(20) / 10)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    seconds = times(tmp_path / "joined.ts")
    assert seconds == sorted(seconds)
    assert seconds[-1] == pytest.approx(3.8, abs=0.15)


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_rotation_is_undone(tmp_path, degrees):
    upright = moving_square()
    stored = [(np.rot90(image, -degrees // 90), seconds) for image, seconds in upright]
    first = next(read_frames(write_video(tmp_path / "a.mp4", stored, rotation=degrees)))
    assert np.abs(first.image.astype(int) - upright[0][0]).mean() < 2.5
    assert first.image[60, 30, 0] > 100


def test_pixels_are_made_square(tmp_path):
    path = write_video(tmp_path / "a.mp4", moving_square(), pixel_aspect=Fraction(2))
    assert next(read_frames(path)).image.shape == (120, 320, 3)


def test_colours_are_rgb(tmp_path):
    red = [(np.full((32, 32, 3), (250, 0, 0), np.uint8), index / 10) for index in range(3)]
    for source in (write_video(tmp_path / "a.mp4", red), write_folder(tmp_path / "frames", red)):
        assert next(read_frames(source)).image[0, 0] == pytest.approx((250, 0, 0), abs=4)


def test_a_folder_plays_in_number_order_without_stray_files(tmp_path):
    frames = moving_square(12)
    folder = write_folder(tmp_path / "手势", frames)
    for stray in ("Thumbs.db", "._frame0.PNG", ".DS_Store"):
        (folder / stray).write_bytes(b"junk")
    assert all(np.array_equal(got.image, image) for got, (image, _) in zip(read_frames(folder), frames, strict=True))
    assert times(folder, folder_fps=10)[-1] == pytest.approx(1.1)


def test_a_colon_in_a_name_is_not_a_protocol(tmp_path, monkeypatch):
    write_video(tmp_path / "take:1.mp4", moving_square())
    monkeypatch.chdir(tmp_path)
    assert len(times("take:1.mp4")) == 20


def test_sound_that_outlasts_the_picture_is_not_a_cut(tmp_path):
    assert len(times(write_video(tmp_path / "a.mkv", moving_square(), audio_seconds=5))) == 20


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", None),
        ("a.mp4", "libx264", {"movflags": "faststart"}),
        ("a.mkv", "libx264", None),
        ("a.avi", "mjpeg", None),
    ],
)
def test_a_truncated_file_is_refused(tmp_path, swipe_frames, name, codec, options):
    path = write_video(tmp_path / name, swipe_frames, codec, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(HandflowError, match=f"{name}: .*cut short"):
        times(path)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("absent.mp4", lambda path: None, "no such file"),
        ("empty.mp4", lambda path: path.touch(), "empty"),
        ("words.mp4", lambda path: path.write_text("hello"), "not a video"),
        ("words.txt", lambda path: path.write_text("hello there\n" * 500), "not a video"),
        ("sound.mp4", lambda path: write_video(path, [], audio_seconds=1), "only audio"),
        ("photo.mp4", lambda path: write_video(path, moving_square(1)), "only one frame"),
        ("folder", lambda path: path.mkdir(), "no frames"),
    ],
)
def test_bad_input_is_named_with_its_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(HandflowError, match=f"{name}: .*{cause}"):
        times(tmp_path / name)


def test_an_unreadable_picture_is_named(tmp_path):
    folder = write_folder(tmp_path / "frames", moving_square(3))
    (folder / "frame1.PNG").write_bytes(b"")
    with pytest.raises(HandflowError, match=r"frame1\.PNG: is not a readable picture"):
        [frame.image for frame in read_frames(folder)]


def record(path, frames, failure):
    with video_writer(path) as write:
        for image, seconds in frames:
            write(image[:-1, :-1], seconds)
        raise failure


def test_an_interrupted_recording_keeps_its_frames_and_times(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        record(tmp_path / "a.mp4", at([0, 0.1, 0.5]), KeyboardInterrupt)
    assert times(tmp_path / "a.mp4") == pytest.approx([0, 0.1, 0.5])


def test_a_recording_that_never_starts_leaves_the_old_file(tmp_path):
    (tmp_path / "a.mp4").write_text("old")
    with pytest.raises(HandflowError):
        record(tmp_path / "a.mp4", [], HandflowError())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
