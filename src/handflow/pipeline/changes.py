"""What has changed in the picture, and the window that follows it."""

from handflow.motion import changes, window
from handflow.pipeline.pictures import middle, size_of, warped
from handflow.pipeline.tracing.control import Variable, repeat, when
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.tensors import (
    BOOL,
    Tensor,
    arange,
    concat,
    exp,
    joined,
    maximum,
    minimum,
    node,
    rounded,
    sqrt,
    square,
    where,
)


class Changes:
    def __init__(self, memory: Memory) -> None:
        self._last, self._background, self._history = map(memory.picture, ("last_grey", "background", "history"))
        self._floor, self._contrast = memory.kept(0), memory.kept(0)

    def restart(self, first: Tensor) -> None:
        self._background.set(first)
        self._history.set(0 * first)
        self._remember(first)

    def compare(self, picture: Tensor) -> Tensor:
        self._picture, self._gain = picture, middle((_sparse(picture) + 2) / (_sparse(self._last) + 2))
        change = self._measure(abs(picture - self._last * self._gain))
        self._change = Variable(change)
        return change

    def strays(self, earlier: Tensor, later: Tensor, reach: Tensor) -> Tensor:
        extremes = Variable(concat(earlier, -earlier, axis=1))
        with repeat(reach):
            extremes.set(node("MaxPool", extremes, kernel_shape=[3, 3], pads=[1] * 4))
        return (maximum(later - extremes[:, :1], -extremes[:, 1:] - later) > 2 * self._floor // 1).sum()

    def undo_shift(self, shift: Tensor) -> Tensor:
        size = size_of(self._picture)
        difference = abs(self._picture - warped(self._last, -shift, 1, size) * self._gain)
        explains = self._excess(difference).sum() <= changes.EXPLAINED_SHARE * self._change.sum()
        with when(explains):
            self._background.set(warped(self._background, -shift, 1, size))
            self._change.set(self._measure(difference))
        return explains

    def accept(self, elapsed: Tensor) -> Tensor:
        background = self._background * self._gain
        foreground = self._excess(abs(self._picture - background))
        self._background.set(background + (self._picture - background) * (elapsed / changes.BACKGROUND_SECONDS))
        self._history.set(maximum(self._change, self._history * exp(-elapsed / changes.HISTORY_SECONDS)))
        self._remember(self._picture)
        return concat(self._change, self._history, foreground, axis=1)

    def _remember(self, picture: Tensor) -> None:
        self._last.set(picture)
        self._contrast.set((sqrt(square(picture - picture.mean()).mean()) / 55).clip(0.25, 1.2))

    def _measure(self, difference: Tensor) -> Tensor:
        self._floor.set(1 + 1.5 * self._contrast + 3.5 * minimum(middle(_sparse(difference)), 3.0))
        return self._excess(difference)

    def _excess(self, difference: Tensor) -> Tensor:
        excess = node("Relu", difference - self._floor)
        return excess / (excess + 16 * self._contrast)


class MotionWindow:
    def __init__(self, memory: Memory) -> None:
        self._edges, self._has_edges, self._recent_mass = memory.kept(0, 4), memory.kept(0, kind=BOOL), memory.kept(0)

    def restart(self) -> None:
        self._has_edges.set(False)
        self._recent_mass.set(0)

    def follow(self, change: Tensor, elapsed: Tensor) -> tuple[Tensor, Tensor]:
        """Gives its corner and its size."""
        weights, whole = square(change)[0, 0], size_of(change)
        mass = weights.sum()
        self._recent_mass.set(self._recent_mass * exp(-elapsed / window.MEMORY_SECONDS) + mass)
        with when(mass > 1e-3):
            (left, right), (top, bottom) = (_span(weights.sum(axis) / mass) for axis in (0, 1))
            wanted, share = joined(left, top, -right, -bottom), mass / (self._recent_mass + window.FLICKER_MASS)
            edges = where(self._has_edges, self._edges, wanted)
            self._edges.set(
                edges + (wanted - edges) * where(wanted < edges, minimum(1, window.WIDENING * share), share)
            )
            self._has_edges.set(True)
        low, high = self._edges[:2], -self._edges[2:]
        side = rounded(maximum((high - low).max(), window.SMALLEST_SHARE * sqrt(whole[0] * whole[1])))
        size = where(self._has_edges, minimum(side, whole), whole)
        return rounded((low + high - size) / 2).clip(0, whole - size), size


def _sparse(picture: Tensor) -> Tensor:
    return picture.reshape(-1)[:: changes.SPARSENESS]


def _span(shares: Tensor) -> tuple[Tensor, Tensor]:
    places = arange(shares.shape[0])
    centre = (shares * places).sum()
    reach = 2.2 * sqrt((shares * square(places - centre)).sum()) + 3
    return centre - reach, centre + reach
