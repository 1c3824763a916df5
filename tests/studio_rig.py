"""A real studio process, and Chromium with a video file for its camera."""

import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import av
from playwright.sync_api import sync_playwright


@contextmanager
def running_studio(folder, browser="--no-browser"):
    command = [sys.executable, "-m", "handflow", "studio", folder, "--port", "0", browser]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        link = re.search(r"http\S+", process.stdout.readline())[0]
        try:
            yield SimpleNamespace(
                link=link, url=link.split("/#")[0], token=link.split("#")[1], folder=folder, process=process
            )
        finally:
            process.send_signal(signal.SIGINT)


def write_camera_file(path, images):
    """At 30 frames a second. Chromium plays it in a loop, from its start each time that the camera is opened."""
    with av.open(str(path), "w", "yuv4mpegpipe") as container:
        stream = container.add_stream("rawvideo", 30)
        stream.height, stream.width = images[0].shape[:2]
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
    return path


@contextmanager
def browser_page(camera=None, permitted=True, **context):
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    flags += ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"] * bool(camera)
    flags += ["--use-fake-ui-for-media-stream" if permitted else "--deny-permission-prompts"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield browser.new_context(**context).new_page()
        browser.close()
