import signal
import subprocess
import sys

import pytest
from media import COMMAND, write_video

from handflow.cli.stopping import stopping_cleanly
from handflow.video.sources import read_frames

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_recording_that_is_stopped_is_kept(name, swipe_frames, tmp_path):
    number, out = signal.Signals[name], tmp_path / "out.mp4"
    frames = [*swipe_frames, *((swipe_frames[-1][0], swipe_frames[-1][1] + n / 30) for n in range(1, 30))]
    (tmp_path / "long.ts").write_bytes(write_video(tmp_path / "a.ts", frames).read_bytes() * 200)
    command = [*COMMAND, "watch", tmp_path / "long.ts", "--draw", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watch:
        at = float(watch.stdout.readline().split()[0])
        watch.send_signal(number)
        assert (watch.communicate()[1], watch.returncode) == ("", 128 + number)
    assert max(frame.seconds for frame in read_frames(out)) >= at - 0.01


def test_a_second_request_does_not_cut_the_saving_short():
    saved = []

    def work():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
            saved.append(True)

    before = {each: signal.getsignal(each) for each in (signal.SIGTERM, signal.SIGHUP)}
    try:
        with pytest.raises(SystemExit, match="143"), stopping_cleanly():
            work()
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
    assert saved
