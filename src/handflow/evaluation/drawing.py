"""Showing what a stream sees: the hands and their trails, the scores and the events."""

from collections import deque
from heapq import nlargest
from itertools import pairwise

import cv2

from handflow.arrays import Image
from handflow.runtime.events import Event
from handflow.runtime.stream import Stream
from handflow.terms import NONE
from handflow.video.frame import LONGEST_SIDE, Frame

TRAIL_SECONDS = 1.0
BANNER_SECONDS = 1.2
_ACCENT, _WHITE, _GREY = (60, 230, 160), (255, 255, 255), (110, 110, 110)
_ROW, _PANEL_WIDTH, _BAR_WIDTH, _MOST_ROWS = 18, 165, 60, 16


class Overlay:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._trails: deque[tuple[float, dict[int, tuple[int, int]]]] = deque()
        self._event: Event | None = None

    def draw(self, frame: Frame, events: list[Event]) -> Image:
        """Call it after the stream has taken the frame."""
        scale = LONGEST_SIDE / max(frame.image.shape)  # One size, so that text is legible on a small video.
        picture: Image = cv2.resize(frame.image, None, fx=scale, fy=scale)
        self._event = events[-1] if events else self._event
        self._draw_hands(picture, frame.seconds)
        self._draw_scores(picture)
        if self._event and frame.seconds - self._event.at < BANNER_SECONDS:
            picture[-44:] //= 3
            _write(picture, self._event.label, (12, len(picture) - 13), 0.9, _ACCENT)
        return picture

    def _draw_hands(self, picture: Image, seconds: float) -> None:
        while self._trails and self._trails[0][0] < seconds - TRAIL_SECONDS:
            self._trails.popleft()
        hands, (height, width) = self._stream.hands, picture.shape[:2]
        self._trails.append((seconds, {hand.id: (round(hand.x * width), round(hand.y * height)) for hand in hands}))
        for (_, before), (then, after) in pairwise(self._trails):
            thickness = 1 + round(5 * (1 - (seconds - then) / TRAIL_SECONDS))
            for each in before.keys() & after.keys():
                cv2.line(picture, before[each], after[each], _ACCENT, thickness, cv2.LINE_AA)
        for hand in hands:
            cv2.circle(picture, self._trails[-1][1][hand.id], round(hand.size * height), _WHITE, 2, cv2.LINE_AA)

    def _draw_scores(self, picture: Image) -> None:
        scores = {label: score for label, score in self._stream.scores.items() if label != NONE}
        best = nlargest(_MOST_ROWS, scores, key=scores.__getitem__)
        scores = {label: score for label, score in scores.items() if label in best}
        picture[: _ROW * len(scores) + 8, :_PANEL_WIDTH] //= 3
        left = _PANEL_WIDTH - _BAR_WIDTH - 6
        for row, (label, score) in enumerate(scores.items(), 1):
            _write(picture, label, (6, _ROW * row), 0.42, _WHITE)
            picture[_ROW * row - 9 : _ROW * row, left : left + _BAR_WIDTH] = _GREY
            picture[_ROW * row - 9 : _ROW * row, left : left + round(_BAR_WIDTH * score)] = _ACCENT


def _write(picture: Image, text: str, corner: tuple[int, int], size: float, colour: tuple[int, int, int]) -> None:
    cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)
