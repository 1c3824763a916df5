"""Loss is reported, and what only looks like loss is not."""

import subprocess

import numpy as np
import pytest
from media import moving_square, needs, write_video
from servers import serving

from handflow import HandflowError
from handflow.datasets.clips import Clip
from handflow.motion.inputs import SHORTEST_STEP_SECONDS
from handflow.video.sources import read_frames

MISSING = "damaged or cut short"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """Six seconds, with a key frame each second, and enough grain that every frame takes several TS packets."""
    grain = np.random.default_rng(0).integers(0, 25, (120, 120, 160, 1), np.uint8)
    frames = [(image + grain[index], at) for index, (image, at) in enumerate(moving_square(120, step=1, fps=20))]
    settings = {"rate": 20, "gop_size": 20, "bit_rate": 400_000}
    return write_video(tmp_path_factory.mktemp("clean") / "clean.mp4", frames, **settings)


@pytest.fixture
def remux(clean, tmp_path):
    needs("ffmpeg")

    def remuxed(line):
        subprocess.run(["ffmpeg", "-v", "error", "-i", clean, *line.split()], cwd=tmp_path, check=True)
        return tmp_path / line.split()[-1]

    return remuxed


def seen(source, **options):
    return [(round(frame.seconds, 2), hash(frame.rough.tobytes())) for frame in read_frames(source, **options)]


def spoil(path, how):
    content = path.read_bytes()
    start, end = len(content) * 4 // 10 // 188 * 188, len(content) * 6 // 10 // 188 * 188
    spoilt = {
        "cut": content[: start + 90],
        "zeroed": content[:start] + bytes(end - start) + content[end:],
        "removed": content[:start] + content[end:],
    }
    path.write_bytes(spoilt[how])
    return path


@pytest.mark.parametrize("how", ["cut", "zeroed", "removed"])
@pytest.mark.parametrize(
    "line",
    [
        "-c copy a.ts",
        "-c copy a.m2ts",
        "-c copy -cluster_time_limit 1000 a.mkv",
        "-c:v libvpx -deadline realtime -g 20 -cluster_time_limit 1000 a.webm",
        "-c copy -movflags frag_keyframe+empty_moov a.mp4",
    ],
)
def test_a_recording_that_has_lost_a_part_says_so(remux, line, how):
    with pytest.raises(HandflowError, match=MISSING):
        seen(spoil(remux(line), how), finite=True, spacing_seconds=SHORTEST_STEP_SECONDS)


def test_what_follows_the_damage_can_still_be_watched_and_learnt(remux):
    video, times = spoil(remux("-c copy -cluster_time_limit 1000 a.mkv"), "zeroed"), []
    with pytest.raises(HandflowError, match=MISSING):
        times.extend(frame.seconds for frame in read_frames(video))
    assert times[-1] == pytest.approx(5.95)
    assert len(list(Clip(video, "wave", 0, 1).frames())) == 21
    assert len(list(Clip(video, "wave", 5.5, 6).frames())) == 10
    with pytest.raises(HandflowError, match=MISSING):
        list(Clip(video, "wave", 2, 5).frames())


@pytest.mark.parametrize("number", [0, 2, 5])
@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
def test_a_playlist_that_lacks_a_segment_says_so(remux, clean, tmp_path, kind, number):
    encoder = "-preset ultrafast -g 20 -sc_threshold 0"
    remux(f"{encoder} -hls_time 1 -hls_list_size 0 -hls_segment_type {kind} a.m3u8")
    with serving(tmp_path) as server:
        assert len(seen(f"{server.url}/a.m3u8")) == 120
        next(tmp_path.glob(f"a{number}.*")).unlink()
        with pytest.raises(HandflowError, match=MISSING):
            seen(f"{server.url}/a.m3u8")


SOUND, COVER = "-f lavfi -i sine=d=9", "-i cover.png"


@pytest.mark.parametrize(
    "line",
    [
        "-c copy -output_ts_offset 95440 clock-wraps.ts",
        "-c copy -output_ts_offset 47719 clock-turns-negative.ts",
        "-c copy -output_ts_offset 4000 starts-late.mkv",
        "-c copy -output_ts_offset 4000 starts-late.mp4",
        f"{SOUND} -map 1 -map 1 -map 0 -c:v copy sound-first.ts",
        f"{SOUND} -map 1 -map 0 -c:v copy -c:a pcm_s16le sound-first.mkv",
        f"{COVER} -map 1 -map 0 -c copy -disposition:0 attached_pic cover.mp4",
        f"{COVER} -map 1 -map 0 -c copy unmarked-cover.mkv",
        f"{COVER} -map 1 -map 0 -c:1 copy -pix_fmt yuv420p thumbnail.mp4",
        "-attach cover.png -metadata:s:t mimetype=image/png -c copy cover.mkv",
        "-map 0 -map 0 -s:0 32x24 -c:1 copy -disposition:0 0 -disposition:1 default preview.mkv",
        "-i words.srt -map 1 -map 0 -c copy subtitles.mkv",
        "-i words.srt -map 1 -map 0 -c:v copy -c:s mov_text -timecode 01:00:00:00 subtitles.mov",
        "-c copy -metadata title=caf\udce9 latin-title.mkv",
    ],
    ids=lambda line: line.split()[-1],
)
def test_a_quirk_of_the_container_changes_nothing(remux, clean, tmp_path, line):
    remux("-frames:v 1 -s 640x480 cover.png")
    (tmp_path / "words.srt").write_text("1\n00:00:01,000 --> 00:00:20,000\nhello\n")
    assert seen(remux(line), finite=True) == seen(clean)


def test_a_broadcast_may_start_anywhere_and_gain_a_stream(remux, clean, tmp_path):
    content = remux("-c copy a.ts").read_bytes()
    (tmp_path / "late.ts").write_bytes(content[len(content) // 4 + 7 :])
    pictures = [picture for _, picture in seen(tmp_path / "late.ts")]
    assert len(pictures) > 60
    assert pictures == [picture for _, picture in seen(clean)][-len(pictures) :]
    (tmp_path / "more.ts").write_bytes(content * 3 + remux(f"{SOUND} -c:v copy b.ts").read_bytes() + content * 3)
    assert len(seen(tmp_path / "more.ts")) == 7 * 120


def test_a_clock_that_jumps_by_hours_does_not_make_a_long_clip(remux, tmp_path):
    parts = remux("-c copy a.ts"), remux("-c copy -output_ts_offset 9000 b.ts")
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert seen(tmp_path / "joined.ts", finite=True)[-1][0] == pytest.approx(13, abs=0.1)


@pytest.mark.parametrize("line", ["a.ts", "a.mkv", "-c:v libvpx -pix_fmt yuva420p -auto-alt-ref 0 a.webm"])
def test_a_pause_is_no_loss(remux, line):
    video = remux(f"-vf select=not(between(t\\,2\\,3.99)),format=rgba,geq=r=p(X\\,Y):a=random(0)*255 -vsync vfr {line}")
    assert len(seen(video)) == 80
