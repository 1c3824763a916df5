"""Stand-ins take the place of OpenCV's capture, of the list of devices and of macOS."""

import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import cv2
import cv2_enumerate_cameras
import numpy as np
import pytest
from media import cli, records

from handflow import HandflowError
from handflow.video import cameras, live
from handflow.video.sources import read_frames
from handflow.workflows.watching import Watcher


class FakeCamera:
    def __init__(self, count):
        self.count, self.released, self.settings = count, False, {}

    def isOpened(self):  # noqa: N802
        return True

    def read(self):
        time.sleep(0.005)
        self.count -= 1
        return self.count >= 0, np.full((48, 64, 3), (255, 0, 0), np.uint8)

    def set(self, setting, value):
        self.settings[setting] = value

    def release(self):
        self.released = True


def test_a_camera_gives_rgb_and_is_released_when_the_caller_stops(monkeypatch):
    camera = FakeCamera(2000)
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: camera)
    frames = read_frames(0)
    assert next(frames).image[0, 0].tolist() == [0, 0, 255]
    frames.close()
    assert camera.released


def test_a_camera_that_is_plugged_in_again_goes_on(monkeypatch):
    cameras, absent = [FakeCamera(3), FakeCamera(0), FakeCamera(2000)], FakeCamera(0)
    absent.isOpened = lambda: False
    queue = iter([cameras[0], absent, *cameras[1:]])
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: next(queue))
    monkeypatch.setattr(live, "RETRY_SECONDS", 0.05)
    with closing(read_frames(0)) as frames:
        times = [next(frames).seconds for _ in range(10)]
    assert times == sorted(times)
    assert all(camera.released for camera in cameras)


def test_without_reconnection_an_unplugged_camera_is_an_error(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: FakeCamera(3))
    with pytest.raises(HandflowError, match="camera 0: gives no frames"):
        list(read_frames(0, reconnect=False))


def test_an_absent_camera_gets_one_message(capfd):
    result = cli("watch", "97")
    assert result.exit_code == 1
    assert "camera 97: not found" in result.stderr
    assert capfd.readouterr().err == ""


def test_a_camera_does_not_hold_up_the_next_source_and_is_released_on_stopping(monkeypatch, commands, swipe_clip):
    camera = FakeCamera(20_000)
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: camera)
    with closing(Watcher(commands).watch_all([0, swipe_clip])) as outcomes:
        index, event = next(outcomes)
        assert (index, event.label, camera.released) == (1, "swipe_left", False)
    assert camera.released


@pytest.fixture
def plugged(monkeypatch):
    """Two backends list the cameras, as on Windows. `opened` has the numbers that OpenCV was given."""
    rig = SimpleNamespace(
        names={1: ["Lid", "USB Cam"], 2: ["USB Cam", "Lid", "Virtual"]}, opened=[], camera=FakeCamera(9)
    )

    def listed(backend):
        return [SimpleNamespace(index=index, name=name) for index, name in enumerate(rig.names[backend])]

    monkeypatch.setattr(cv2_enumerate_cameras, "supported_backends", (1, 2))
    monkeypatch.setattr(cv2_enumerate_cameras, "enumerate_cameras", listed)
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: rig.opened.append(number) or rig.camera)
    return rig


def test_cameras_are_listed_by_the_numbers_that_open_them(plugged):
    assert cli("cameras").stdout == " 0  Lid\n 1  USB Cam\n 2  Virtual\n"
    assert records(cli("cameras", "--json"))[1] == {"number": 1, "name": "USB Cam"}
    plugged.names = {1: [], 2: []}
    assert cli("cameras").stderr == "No camera was found.\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has such devices")
@pytest.mark.parametrize(("source", "number"), [("1", 1), ("usb cam", 1), ("/dev/video7", 7), ("by-id", 8)])
def test_a_camera_is_opened_in_a_small_mode_by_number_name_or_device(plugged, source, number, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "by-id").symlink_to("/dev/video8")
    assert "Ctrl-C stops" in cli("watch", source, "--no-reconnect").stderr
    assert plugged.opened == [number]
    assert plugged.camera.settings == {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480}


def test_a_name_must_mean_one_camera_and_no_file(plugged, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Lid").touch()
    plugged.names[1][1] = "Virtual"
    assert "the file is empty" in cli("watch", "Lid").stderr
    assert "is the name of cameras 1 and 2" in cli("watch", "Virtual").stderr
    assert plugged.opened == []


def test_a_named_camera_is_followed_to_its_new_number(plugged, monkeypatch):
    monkeypatch.setattr(live, "RETRY_SECONDS", 0.01)
    with closing(read_frames("Lid")) as frames:
        next(frames)
        plugged.names[1].reverse()
        plugged.camera = FakeCamera(2000)
        while plugged.opened[-1] == 0:
            next(frames)
    assert plugged.opened[-1] == 1


@pytest.mark.parametrize("granted", [True, False])
def test_on_macos_the_camera_waits_for_the_user_s_answer(plugged, monkeypatch, granted):
    status = [0]

    def ask(media, then):
        threading.Timer(0.05, lambda: (status.append(3 if granted else 2), then(granted))).start()

    device = SimpleNamespace(
        authorizationStatusForMediaType_=lambda media: status[-1], requestAccessForMediaType_completionHandler_=ask
    )
    constants = {
        "AVMediaTypeVideo": "vide",
        "AVAuthorizationStatusNotDetermined": 0,
        "AVAuthorizationStatusAuthorized": 3,
    }
    monkeypatch.setitem(sys.modules, "AVFoundation", SimpleNamespace(AVCaptureDevice=device, **constants))
    monkeypatch.setattr(cameras, "sys", SimpleNamespace(platform="darwin"))
    said = cli("watch", "0", "--no-reconnect").stderr
    assert "waiting for your answer" in said
    assert (plugged.opened, "System Settings" in said) == (([0], False) if granted else ([], True))


def test_the_slow_start_on_windows_is_turned_off_before_opencv_loads():
    name = "OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS"
    program = f"import handflow, os, sys; print(os.environ[{name!r}], 'cv2' in sys.modules)"
    clean = {key: value for key, value in os.environ.items() if key != name}
    assert subprocess.check_output([sys.executable, "-c", program], env=clean, text=True).split() == ["0", "False"]
