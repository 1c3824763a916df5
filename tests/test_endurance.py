"""`watch` left running: for a long time, on a bad network, and until it is stopped."""

import gc
import os
import signal
import socketserver
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from itertools import count

import cv2
import pytest
from media import COMMAND, write_video

from handflow.parallel import threads
from handflow.video import containers, live
from handflow.video.frame import Frame
from handflow.video.sources import read_frames

posix_only = pytest.mark.skipif(os.name != "posix", reason="it signals a process group")


def test_memory_stays_flat_over_a_million_frames(commands, swipe_frames):
    blocks, looked_at = [], [0]

    def frames():
        given = 0
        for turn in count():
            for image, seconds in swipe_frames:

                def load(image=image):
                    looked_at[0] += 1
                    return image

                # A frame is repeated for as long as that costs no work.
                most = looked_at[0] + 1
                for _ in range(600):
                    given += 1
                    yield Frame(turn * (swipe_frames[-1][1] + 2) + seconds, load)
                    if looked_at[0] > most:
                        break
            if (not blocks and given > 100_000) or given > 1_000_000:
                gc.collect()
                blocks.append(sys.getallocatedblocks())
            if given > 1_000_000:
                return

    events = sum(event.label == "swipe_left" for event in commands.watch_frames(frames()))
    assert events >= 10
    assert looked_at[0] > 500
    assert blocks[-1] - blocks[0] < 300


@contextmanager
def camera(*connections):
    """Each connection is sent its pieces, and None among them is a stall. The last is sent to every later one."""
    ended, script = threading.Event(), iter(connections)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                for piece in next(script, connections[-1]):
                    ended.wait(60) if piece is None else self.request.sendall(piece)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"tcp://127.0.0.1:{server.server_address[1]}"
        finally:
            ended.set()
            server.shutdown()


@pytest.fixture
def recorded(tmp_path):
    def record(frames, start=0, size=(256, 192)):
        timed = [(cv2.resize(image, size), start + seconds) for image, seconds in frames]
        return write_video(tmp_path / "part.ts", timed, max_b_frames=0, gop_size=15).read_bytes()

    return record


def test_a_stream_that_stalls_drops_changes_size_and_jumps_fires_only_for_a_gesture(
    commands, swipe_frames, recorded, monkeypatch, caplog
):
    monkeypatch.setattr(containers, "TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(live, "RETRY_SECONDS", 0.05)
    monkeypatch.setattr(live, "MOST_LAG_SECONDS", 30)  # For a busy machine.
    # Across each fault the hand is somewhere else, as if it had swiped.
    poses = [swipe_frames[len(swipe_frames) * share // 10][0] for share in (3, 6)]
    left, right = ([(pose, index / 30) for index in range(60)] for pose in poses)
    cut = recorded(left)
    with camera(
        [recorded(left), recorded(right, start=5000), recorded(left, start=10), None],
        [recorded(right), recorded(right, 2, (512, 384)), recorded(left, 4, (320, 180))],
        [],
        [cut[: len(cut) * 6 // 10]],
        [recorded(swipe_frames, size=(400, 300)), None],
    ) as url:
        frames = []
        with closing(read_frames(url)) as arriving:
            event = next(commands.watch_frames(frames.append(frame) or frame for frame in arriving))
    assert (event.label, frames[-1].image.shape) == ("swipe_left", (300, 400, 3))
    assert {frame.image.shape[1] for frame in frames} == {256, 512, 320, 400}
    assert (seconds := [frame.seconds for frame in frames]) == sorted(seconds)
    assert "no answer in 1 s" in caplog.text
    assert caplog.text.count("is back") == 3


@contextmanager
def watching(*arguments):
    """From its first event on. It has a process group, as in a terminal."""
    with subprocess.Popen(
        [*COMMAND, "watch", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            assert "swipe_left" in process.stdout.readline()
            yield process
        finally:
            process.kill()


def interrupt(process):
    os.killpg(process.pid, signal.SIGINT)
    assert (process.wait(30), process.stderr.read()) == (130, "")


@posix_only
def test_ctrl_c_ends_busy_and_stalled_streams(swipe_frames, recorded):
    swipe = recorded(swipe_frames)
    with camera([swipe, None], [swipe] * 5000) as url, watching(url, url, url) as process:
        interrupt(process)


@posix_only
def test_ctrl_c_ends_worker_processes_even_as_they_start(swipe_clip, tmp_path, monkeypatch):
    if threads() == 1:
        pytest.skip("with one core there are no workers")
    (tmp_path / "sitecustomize.py").write_text(
        "import signal, sys\n"
        "if any('popen_loky' in each for each in sys.orig_argv):\n"
        "    signal.raise_signal(signal.SIGINT)\n"
        f"    open({str(tmp_path / 'went on')!r}, 'w').close()\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with watching(*[swipe_clip] * 2000) as process:
        assert "swipe_left" in process.stdout.readline()  # From a worker.
        interrupt(process)
    assert (tmp_path / "went on").exists()


@posix_only
def test_ctrl_c_keeps_the_drawing_so_far(swipe_frames, recorded, tmp_path):
    (tmp_path / "long.ts").write_bytes(recorded(swipe_frames) * 100)
    with watching(tmp_path / "long.ts", "--draw", tmp_path / "out.mp4") as process:
        interrupt(process)
    assert len(list(read_frames(tmp_path / "out.mp4"))) > 20


@posix_only
@pytest.mark.parametrize("kind", ["streams", "files"])
def test_a_closed_pipe_ends_it_quietly(swipe_frames, swipe_clip, recorded, kind):
    with (
        camera([recorded(swipe_frames)] * 5000) as url,
        watching(*([url] * 2 if kind == "streams" else [swipe_clip] * 2000)) as process,
    ):
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (1, "")
