"""Stopping `Model.watch`, its async form, and zones."""

import asyncio
import threading
from itertools import count

import cv2
import numpy as np
import pytest
from media import pushed
from service_rig import until
from test_cameras import FakeCamera

from handflow import HandflowError
from handflow.video import live


@pytest.fixture
def camera(monkeypatch):
    camera = FakeCamera(10**9)
    camera.opened = threading.Event()
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: camera.opened.set() or camera)
    return camera


def test_another_thread_stops_it_and_the_camera_is_released(commands, camera):
    events = commands.watch(0)
    threading.Thread(target=lambda: camera.opened.wait() and events.stop(), daemon=True).start()
    assert list(events) == []
    until(lambda: camera.released)


def test_it_stops_while_a_lost_camera_is_waited_for(commands, monkeypatch, caplog):
    opened = count(1)
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: next(opened) and FakeCamera(3))
    monkeypatch.setattr(live, "RETRY_SECONDS", 600)
    monkeypatch.setattr(live, "LONGEST_RETRY_SECONDS", 600)
    events = commands.watch(0)
    threading.Thread(target=lambda: until(lambda: "trying again" in caplog.text) and events.stop(), daemon=True).start()
    assert list(events) == []
    assert next(opened) == 2


def test_leaving_its_block_releases_the_camera(commands, camera, swipe_frames, monkeypatch):
    monkeypatch.setattr(live, "MOST_LAG_SECONDS", 30)  # For a busy machine.
    numbers, pause = count(), threading.Event().wait
    camera.read = lambda: (not pause(1 / 30), swipe_frames[next(numbers) % len(swipe_frames)][0][..., ::-1].copy())
    with commands.watch(0) as events:
        next(events)
        assert not camera.released
    until(lambda: camera.released)
    assert list(events) == []


def test_async_for_gives_the_same_events_and_errors(commands, swipe_clip):
    async def watched(source):
        async with commands.watch(source) as events:
            return [event async for event in events]

    assert asyncio.run(watched(swipe_clip)) == list(commands.watch(swipe_clip)) != []
    with pytest.raises(HandflowError, match="no such file"):
        asyncio.run(watched("gone.mp4"))


def test_the_event_loop_goes_on_and_cancelling_releases_the_camera(commands, camera):
    async def main():
        events = commands.watch(0)
        task = asyncio.ensure_future(anext(events))
        while not camera.opened.is_set():
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
        return events

    events = asyncio.run(main())
    until(lambda: camera.released)
    assert list(events) == []


def test_a_zone_gives_what_its_part_of_the_picture_would_and_nothing_from_outside(commands, swipe_frames):
    wide = [(np.hstack([swipe_frames[0][0], image]), seconds) for image, seconds in swipe_frames]
    (alone,), (inside,) = pushed(commands.stream(), swipe_frames), pushed(commands.stream(zone=[0.5, 0, 1, 1]), wide)
    assert (inside.label, inside.score, inside.y) == (alone.label, alone.score, alone.y)
    assert inside.x == (None if alone.x is None else 0.5 + alone.x / 2)
    assert pushed(commands.stream(zone=[0, 0, 0.5, 1]), wide) == []


def test_the_smallest_zone_of_the_smallest_frame_works(commands):
    frames = [(np.full((16, 16, 3), 20 * index, np.uint8), index / 10) for index in range(5)]
    assert pushed(commands.stream(zone=(0.9, 0.9, 1, 1)), frames) == []
