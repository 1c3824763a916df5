import gc
import threading
import time
import weakref
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile

import cv2
import numpy as np
import pytest
from media import cli, moving_square, records

from handflow import HandflowError
from handflow.errors import HungUpError
from handflow.video import live
from handflow.video.frame import Frame
from handflow.video.live import MOST_LAG_SECONDS, freshest
from handflow.video.replays import PlayOnce
from handflow.video.sources import read_frames


@pytest.fixture
def server(swipe_clip):
    """Serves /clip.mp4 and, at ten frames a second, the webcam stream /camera."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            http.requests.append(self.path)
            if self.path not in ("/clip.mp4", "/camera"):
                self.send_error(404)
                return
            self.send_response(200)
            if self.path == "/clip.mp4":
                self.send_header("Content-Length", str(swipe_clip.stat().st_size))
                self.end_headers()
                self.wfile.write(swipe_clip.read_bytes())
                return
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for image, _ in moving_square():
                jpeg = cv2.imencode(".jpg", image)[1].tobytes()
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )
                time.sleep(0.1)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.requests, http.address = [], f"127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=(0.02,), daemon=True).start()
        yield http
        http.shutdown()


def test_a_video_at_a_url_gives_the_events_of_the_file(server, commands, swipe_clip):
    assert list(commands.watch(f"http://{server.address}/clip.mp4")) == list(commands.watch(swipe_clip)) != []


def test_a_webcam_stream_is_timed_by_arrival_until_it_breaks_off(server):
    frames = []
    with pytest.raises(HandflowError, match="/camera: broke off"):
        frames.extend(read_frames(f"http://{server.address}/camera", reconnect=False))
    assert frames[-1].seconds > 1.2  # FFmpeg's own stamps would end at 19 / 25 s.


def test_a_password_stays_out_of_results_and_errors(server):
    result = cli(
        "watch",
        *(f"http://me:hunter2@{server.address}/{name}" for name in ("gone?user=me&pwd=hunter2", "clip.mp4")),
        "--json",
    )
    assert result.exit_code == 1
    assert "/gone?user=***&pwd=***: cannot be opened" in result.stderr
    assert [event["label"] for event in records(result)] == ["swipe_left"]
    assert "hunter2" not in result.output


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nhttp://HOST/clip.mp4\n#EXT-X-ENDLIST\n"),
        ("a.mp4", "ffconcat version 1.0\nfile http://HOST/clip.mp4\n"),
        (
            "a.mpd",
            '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet mimeType="video/mp4">'
            "<Representation><BaseURL>http://HOST/clip.mp4</BaseURL></Representation></AdaptationSet></Period></MPD>",
        ),
        ("a.sdp", "v=0\nc=IN IP4 127.0.0.1\nm=video PORT RTP/AVP 96\na=rtpmap:96 H264/90000\n"),
    ],
)
def test_a_playlist_file_cannot_open_a_url(server, tmp_path, name, text):
    (tmp_path / name).write_text(text.replace("HOST", server.address).replace("PORT", str(server.server_port)))
    with pytest.raises(HandflowError, match="is not a video"):
        list(read_frames(tmp_path / name))
    assert server.requests == []


def test_a_slow_reader_gets_only_recent_frames():
    finished = threading.Event()

    def camera():
        for _ in range(50):
            yield Frame(time.monotonic(), list)
            time.sleep(0.01)
        finished.set()

    frames = freshest(camera())
    next(frames)
    finished.wait(10)
    rest = [frame.seconds for frame in frames]
    assert 0 < len(rest) <= MOST_LAG_SECONDS / 0.01 + 1


def test_frames_that_come_in_a_burst_are_all_kept(monkeypatch):
    monkeypatch.setattr(live, "MOST_LAG_SECONDS", 5)  # For a busy machine.
    assert [frame.seconds for frame in freshest(Frame(index, list) for index in range(300))] == list(range(300))


def test_a_stream_that_drops_is_freed_without_waiting_for_the_garbage_collector():
    """In a service that can take days, and each drop would keep a decoder and its pictures until then."""
    pictures = []

    def frames():
        picture = np.zeros((16, 16, 3), np.uint8)
        pictures.append(weakref.ref(picture))
        yield Frame(0, picture.view)
        raise HungUpError("it broke off")

    gc.disable()
    try:
        with suppress(HungUpError):
            list(PlayOnce(frames(), lambda: iter(()), time.monotonic()).frames)
        assert pictures[0]() is None
    finally:
        gc.enable()


def test_a_stream_that_drops_is_opened_again(server):
    times = [
        frame.seconds
        for frame in takewhile(lambda _: len(server.requests) < 3, read_frames(f"http://{server.address}/camera"))
    ]
    assert times == sorted(times)
    assert np.diff(times).max() >= 1
    assert times[-1] > 4
