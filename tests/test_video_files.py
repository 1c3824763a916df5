from fractions import Fraction

import av
import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from media import moving_square, write_folder, write_video

from handflow import HandflowError
from handflow.motion.pictures import grey, small_grey, working_size
from handflow.video import decoding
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


def difference(image, other):
    assert image.shape == other.shape
    return np.abs(image.astype(int) - other).mean()


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_video_is_turned_and_mirrored_as_a_player_would(tmp_path, swipe_frames, degrees, mirrored):
    upright = swipe_frames[0][0]
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, -degrees // 90)
    first = next(read_frames(write_video(tmp_path / "a.mp4", [(stored, 0), (stored, 1)], display=(degrees, mirrored))))
    assert difference(first.image, upright) < 5 < difference(first.image, upright[:, ::-1])
    assert difference(first.rough, grey(upright)) < 5


@pytest.mark.parametrize("suffix", [".JPG", ".png", ".webp", ".tif"])
def test_photos_are_turned_by_their_exif(tmp_path, swipe_frames, suffix):
    photo = PIL.Image.fromarray(swipe_frames[0][0]).resize((1280, 960) if suffix == ".JPG" else (128, 96))
    for orientation in range(1, 9):
        exif = PIL.Image.Exif()
        exif[0x0112] = orientation
        photo.save(tmp_path / f"{orientation}{suffix}", exif=exif)
    for frame, path in zip(read_frames(tmp_path), sorted(tmp_path.iterdir()), strict=True):
        shown = PIL.ImageOps.exif_transpose(PIL.Image.open(path))
        shown.thumbnail((640, 640))
        assert difference(frame.image, np.array(shown)) < 3, path.name


def test_pixels_are_made_square(tmp_path):
    first = next(read_frames(write_video(tmp_path / "a.mp4", moving_square(), pixel_aspect=Fraction(2))))
    assert (first.image.shape, first.rough.shape) == ((120, 320, 3), (120, 320))


@pytest.mark.parametrize(
    ("codec", "settings"),
    [
        ("ffv1", {}),
        ("ffv1", {"color_range": 2}),
        ("mjpeg", {}),
        *(("ffv1", {"pix_fmt": name}) for name in ("yuv422p10le", "yuv444p16le", "gray", "gray10le", "bgr0")),
    ],
)
def test_motion_sees_the_same_grey_in_any_pixel_format(tmp_path, codec, settings):
    ramp = np.broadcast_to(np.linspace(0, 255, 1302).astype(np.uint8)[:, None], (70, 1302, 3))
    first = next(read_frames(write_video(tmp_path / "a.mkv", [(ramp, 0), (ramp, 1)], codec, **settings)))
    assert (
        difference(small_grey(first.rough, (160, 8)), small_grey(first.image, (160, 8))) < 2.5
    )  # The wrong range gives 9.


@pytest.mark.parametrize(
    ("size", "codec", "settings"),
    [
        ((1280, 720), "libx264", {"colorspace": 1}),  # BT.709
        ((1280, 720), "libx264", {"color_range": 2}),  # Full
        ((1920, 1080), "mjpeg", {"pix_fmt": "yuvj422p"}),
        ((2564, 1444), "libx264", {}),  # It can be halved only once.
    ],
)
def test_a_large_frame_has_the_colours_that_ffmpeg_gives_it(tmp_path, size, codec, settings):
    image = cv2.resize(np.array([[(230, 20, 20), (20, 230, 20)], [(20, 20, 230), (250, 250, 250)]], np.uint8), size)
    path = write_video(tmp_path / "a.mkv", [(image, 0), (image, 0.1)], codec, **settings)
    with av.open(path) as video:
        expected = next(video.decode(video=0)).to_ndarray(width=640, height=360, format="rgb24")
    assert np.abs(next(read_frames(path)).image.astype(int) - expected).mean() < 2


def test_fine_detail_in_a_large_frame_does_not_alias(tmp_path):
    stripes = np.zeros((1080, 1920, 3), np.uint8)
    stripes[:, ::2] = 255
    first = next(read_frames(write_video(tmp_path / "a.mkv", [(stripes, 0), (stripes, 1)], "ffv1")))
    assert np.ptp(small_grey(first.rough, working_size(16 / 9))) <= 2


def test_threads_decode_the_same_frames_and_still_find_a_cut(tmp_path, monkeypatch):
    large = [(cv2.resize(image, (800, 600)), seconds) for image, seconds in moving_square(12)]
    path, decoded = write_video(tmp_path / "a.mp4", large, options={"movflags": "faststart"}), []
    for count in (1, 4):
        monkeypatch.setattr(decoding, "threads", lambda count=count: count)
        decoded.append([(frame.seconds, frame.rough.tobytes()) for frame in read_frames(path)])
    assert len(decoded[0]) == 12
    assert decoded[0] == decoded[1]
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(HandflowError, match="cut short"):
        times(path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.6,\nother.ts\n#EXT-X-ENDLIST\n"),
        ("script.mp4", "ffconcat version 1.0\nfile other.ts\n"),
        ("frame%d.PNG", "a pattern for the files beside it"),
    ],
)
def test_a_file_cannot_play_another_file(tmp_path, name, text):
    folder = write_folder(tmp_path / "files", moving_square(3))
    write_video(folder / "other.ts", moving_square())
    (folder / name).write_text(text)
    with av.open(str(folder / name)) as container:  # FFmpeg would.
        assert next(container.decode(video=0)).width == 160
    with pytest.raises(HandflowError, match="is not a video"):
        times(folder / name)
    with pytest.raises(HandflowError, match="by its path"):
        times((folder / name).as_uri())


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


@pytest.mark.parametrize("flow", ["flow_x_{:05}.jpg", "y_{:05}.jpg", "flow_{:05}.png"])
def test_pictures_of_flow_beside_the_frames_are_not_frames(tmp_path, flow):
    folder = write_folder(tmp_path / "frames", moving_square(4))
    (tmp_path / "flow").mkdir()
    for index in range(3):
        for place in (folder, tmp_path / "flow"):
            cv2.imwrite(str(place / flow.format(index)), np.full((120, 160), 128, np.uint8))
    assert (len(times(folder)), len(times(tmp_path / "flow"))) == (4, 3)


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
        ("raw.h264", lambda path: write_video(path, moving_square()), "no timestamps"),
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
