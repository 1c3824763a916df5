"""What real cameras and servers send: RTSP, raw H.264, bursts, and recordings without a length."""

import socket
import threading
import time
from contextlib import ExitStack, closing, suppress
from itertools import islice

import av
import cv2
import numpy as np
import pytest
from media import cli, moving_square, write_video
from servers import free_port, rtsp_camera, self_signed, serving

from handflow import HandflowError
from handflow.video import live
from handflow.video.sources import read_frames
from handflow.video.timing import ArrivalClock


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(live, "RETRY_SECONDS", 0.05)
    monkeypatch.setattr(live, "MOST_LAG_SECONDS", 30)  # For a busy machine.


@pytest.fixture
def camera_clip(swipe_frames, tmp_path):
    """As a camera encodes it, after a still second and a half."""
    images = [swipe_frames[0][0]] * 45 + [image for image, _ in swipe_frames]
    frames = [(image, index / 30) for index, image in enumerate(images)]
    return write_video(tmp_path / "cam.ts", frames, max_b_frames=0, gop_size=30)


def test_rtsp_from_a_key_frame_and_after_its_server_restarts(commands, camera_clip, caplog):
    port = free_port()
    with ExitStack() as server, closing(commands.watch(f"rtsp://127.0.0.1:{port}/cam")) as events:
        server.enter_context(rtsp_camera(camera_clip, port))
        before = next(events)
        server.close()
        server.enter_context(rtsp_camera(camera_clip, port))
        after = next(events)
    assert (before.label, after.label) == ("swipe_left", "swipe_left")
    assert after.at > before.at + 2
    assert "is back" in caplog.text


def test_rtsps_with_a_pinned_certificate(camera_clip, tmp_path):
    pin, port = self_signed(tmp_path, "/O=Cameras"), free_port()
    url = f"rtsps://127.0.0.1:{port}/cam"
    with rtsp_camera(camera_clip, free_port(), port):
        with pytest.raises(HandflowError, match=f"add #sha256={pin} to the URL"):
            next(read_frames(url))
        with closing(read_frames(f"{url}#sha256={pin}")) as frames:
            assert np.median(np.diff([each.seconds for each in islice(frames, 9)])) == pytest.approx(1 / 30, rel=0.05)


@pytest.mark.parametrize("codec", ["h264", "mjpeg"])
def test_raw_video_over_tcp_as_a_raspberry_pi_sends_it(commands, camera_clip, codec):
    with av.open(camera_clip) as container:
        packets = [bytes(packet) for packet in container.demux()]
    if codec == "mjpeg":
        packets = [cv2.imencode(".jpg", frame.rough)[1].tobytes() for frame in read_frames(camera_clip)]

    def send():
        with listener.accept()[0] as connection, suppress(OSError):
            start = time.monotonic()
            for index, packet in enumerate(packets):
                time.sleep(max(0, start + index / 30 - time.monotonic()))
                connection.sendall(packet)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=send, daemon=True).start()
        events = commands.watch(f"tcp://127.0.0.1:{listener.getsockname()[1]}", reconnect=False)
        assert [event.label for event in events] == ["swipe_left"]


def stamps_of(arrivals):
    clock = ArrivalClock(arrivals[0])
    return np.array([clock.stamp(each) for each in arrivals.tolist()])


@pytest.mark.parametrize(("rate", "burst"), [(15, 1), (15, 8), (30, 12), (8, 3), (60, 20), (2, 1)])
def test_frames_that_arrive_in_bursts_are_spaced_evenly(rate, burst):
    numbers = np.arange(120 * rate)
    stamps = stamps_of(100 + numbers // burst * burst / rate + numbers % burst * 0.002)
    assert np.diff(stamps).min() > 0
    assert np.diff(stamps[8 * rate :]) == pytest.approx(1 / rate, rel=0.3)
    assert stamps[-1] - stamps[0] == pytest.approx(120, abs=1)


def test_arrival_times_follow_a_change_of_rate_and_show_an_outage():
    steps = np.diff(stamps_of(np.cumsum([1 / 30] * 300 + [1 / 8] * 100 + [6] + [1 / 8] * 9)))
    assert steps[360:399] == pytest.approx(1 / 8, rel=0.1)
    assert steps[399] > 4


def without_a_length(content, chunked=False, seconds=0):
    def answer(request):
        request.protocol_version, request.close_connection = "HTTP/1.1", True
        request.send_response(200)
        request.send_header(*(("Transfer-Encoding", "chunked") if chunked else ("Connection", "close")))
        request.end_headers()
        body, start = content(len(request.server.requests)), time.monotonic()
        size = len(body) // 20 + 1
        for index in range(20):
            piece = body[index * size : (index + 1) * size]
            time.sleep(max(0, start + (index + 1) * seconds / 20 - time.monotonic()))
            request.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece) if chunked else piece)
        request.wfile.write(b"0\r\n\r\n" * chunked)

    return answer


@pytest.mark.parametrize(
    ("name", "chunked", "seconds"), [("a.ts", True, 0), ("a.ts", False, 1.5), ("a.mkv", False, 0), ("a.h264", True, 0)]
)
def test_a_recording_without_a_length_plays_once(tmp_path, caplog, name, chunked, seconds):
    content = write_video(tmp_path / name, moving_square(), options={"live": "1"} if "mkv" in name else {}).read_bytes()
    with serving(tmp_path, without_a_length(lambda _: content, chunked, seconds)) as server:
        assert len(list(islice(read_frames(f"{server.url}/{name}"), 30))) == 20
    assert not caplog.text


def test_a_recording_without_a_length_waits_for_a_slow_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "MOST_LAG_SECONDS", 0.01)
    content = write_video(tmp_path / "a.ts", moving_square(100, step=1, fps=2)).read_bytes()
    with serving(tmp_path, without_a_length(lambda _: content)) as server:
        frames = read_frames(f"{server.url}/a.ts")
        next(frames)
        time.sleep(0.3)
        assert len(list(islice(frames, 200))) == 99


@pytest.mark.parametrize(("shades", "seconds"), [((230, 150), 0), ((230, 230), 2)], ids=["new video", "in real time"])
def test_a_live_stream_over_http_that_ends_is_opened_again(tmp_path, shades, seconds):
    takes = [write_video(tmp_path / "a.ts", moving_square(shade=each, fps=10)).read_bytes() for each in shades]
    with serving(tmp_path, without_a_length(lambda count: takes[count % 2], seconds=seconds)) as server:
        assert len(list(islice(read_frames(f"{server.url}/a.ts"), 30))) == 30


def test_a_protocol_that_pyav_lacks_is_named():
    result = cli("watch", f"srt://127.0.0.1:{free_port()}")
    assert (result.exit_code, "PyAV cannot open srt URLs" in result.stderr) == (1, True)
