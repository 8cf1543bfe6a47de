"""One mode of an empirical mode decomposition, by PyEMD's default rules, in numba.

Kernels that call each other stay in this file: numba's disk cache notices changes file by file.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

kernel = njit(cache=True, error_model="numpy", nogil=True)

_MAX_PASSES = 999
_MIRRORED = 2


class Scratch(NamedTuple):
    """Work arrays, made once a decomposition. Row 0 is for maxima and row 1 for minima."""

    extrema: np.ndarray
    knots: np.ndarray
    heights: np.ndarray
    cubics: np.ndarray
    solver: np.ndarray
    mean: np.ndarray


def scratch_for(length: int) -> Scratch:
    room = length + 4 * _MIRRORED
    return Scratch(
        np.zeros((2, room), np.int64),
        np.zeros((2, room)),
        np.zeros((2, room)),
        np.zeros((2, room, 3)),
        np.zeros((4, room)),
        np.zeros(length),
    )


@kernel
def find_extrema(signal: np.ndarray, extrema: np.ndarray) -> tuple[int, int]:
    """Writes the positions of maxima and minima to `extrema`, and returns how many of each."""
    maxima = minima = 0
    before = signal[1] - signal[0]
    flat = before == 0
    # Written without branches, since the turns of noise cannot be predicted.
    for i in range(1, len(signal) - 1):
        after = signal[i + 1] - signal[i]
        extrema[0, maxima] = extrema[1, minima] = i
        maxima += (before > 0) & (after < 0)
        minima += (before < 0) & (after > 0)
        flat |= after == 0
        before = after
    return _extrema_with_plateaus(signal, extrema) if flat else (maxima, minima)


@kernel
def _extrema_with_plateaus(signal: np.ndarray, extrema: np.ndarray) -> tuple[int, int]:
    """A flat top or bottom counts once, at its middle.

    As in PyEMD, one that begins at the second sample is skipped, and one that begins at the
    first is judged against the last slope of the series.
    """
    maxima = minima = start = 0
    last = len(signal) - 1
    while start < last:
        stop = start
        while stop < last and signal[stop + 1] == signal[start]:
            stop += 1
        counts = start != 1 if stop > start else start > 0
        if counts and stop < last:
            before = signal[start] - signal[start - 1] if start else signal[-1] - signal[-2]
            after = signal[stop + 1] - signal[stop]
            extrema[0, maxima] = extrema[1, minima] = int(np.rint((start + stop) / 2))
            maxima += (before > 0) & (after < 0)
            minima += (before < 0) & (after > 0)
        start = stop + 1
    return maxima, minima


@kernel
def _zero_crossings(signal: np.ndarray) -> int:
    count = int(signal[0] == 0)
    for i in range(1, len(signal)):
        count += (signal[i - 1] * signal[i] < 0) | ((signal[i] == 0) & (signal[i - 1] != 0))
    return count


@kernel
def _reflection(
    signal: np.ndarray, extrema: np.ndarray, counts: tuple[int, int], left: bool
) -> tuple[int, int, int]:
    """How to extend one end: the axis, and the first maximum and first minimum to reflect.

    Those count inward from the end; -1 means that the end sample itself is a knot.
    """
    end, inward = (0, 1) if left else (len(signal) - 1, -1)
    nearest_maximum = extrema[0, 0 if left else counts[0] - 1]
    nearest_minimum = extrema[1, 0 if left else counts[1] - 1]
    outer = 0 if inward * nearest_maximum < inward * nearest_minimum else 1
    axis = nearest_minimum if outer else nearest_maximum
    gap = signal[end] - signal[nearest_maximum if outer else nearest_minimum]
    if (-gap if outer else gap) <= 0:
        return (end, -1, 0) if outer else (end, 0, -1)
    for kind in range(2):
        depth = min(counts[kind] - 1, _MIRRORED - (kind != outer))
        farthest = extrema[kind, depth if left else counts[kind] - 1 - depth]
        if inward * (2 * axis - farthest - end) > 0:
            return end, 0, 0
    return (axis, 0, 1) if outer else (axis, 1, 0)


@kernel
def _place_knots(
    signal: np.ndarray,
    positions: np.ndarray,
    left: tuple[int, int],
    right: tuple[int, int],
    knots: np.ndarray,
    heights: np.ndarray,
) -> int:
    """One envelope's knots: its extrema between their reflections. Returns how many."""
    count, size = len(positions), 0
    axis, first = left
    for rank in range(min(count, first + _MIRRORED) - 1, first - 1, -1):
        source = positions[rank] if rank >= 0 else 0
        knots[size], heights[size] = 2 * axis - source, signal[source]
        size += knots[size] < positions[0]
    for source in positions:
        knots[size], heights[size] = source, signal[source]
        size += 1
    axis, first = right
    for rank in range(first, min(count, first + _MIRRORED)):
        source = positions[count - 1 - rank] if rank >= 0 else len(signal) - 1
        knots[size], heights[size] = 2 * axis - source, signal[source]
        size += 1
    return size


@kernel
def _fit_spline(
    x: np.ndarray, y: np.ndarray, size: int, cubics: np.ndarray, solver: np.ndarray
) -> None:
    """A not-a-knot cubic spline (natural for three knots), from a tridiagonal solve for slopes."""
    last = size - 1
    inverse, secant, upper, slope = solver[0], solver[1], solver[2], solver[3]
    for i in range(last):
        inverse[i] = 1 / (x[i + 1] - x[i])
        secant[i] = (y[i + 1] - y[i]) * inverse[i]

    if size == 3:
        upper[0], slope[0] = 0.5, 1.5 * secant[0]
        lower, diagonal, value = 1.0, 2.0, 3 * secant[1]
    else:
        near, far = x[1] - x[0], x[2] - x[1]
        upper[0] = (near + far) / far
        slope[0] = ((3 * near + 2 * far) * secant[0] + near**2 / far * secant[1]) / (near + far)
        near, far = x[last] - x[last - 1], x[last - 1] - x[last - 2]
        lower, diagonal = near + far, far
        value = (near**2 * secant[last - 2] + (3 * near + 2 * far) * far * secant[last - 1]) / lower
    for i in range(1, last):
        before, after = x[i] - x[i - 1], x[i + 1] - x[i]
        pivot = 1 / (2 * (before + after) - after * upper[i - 1])
        upper[i] = before * pivot
        slope[i] = (3 * (after * secant[i - 1] + before * secant[i]) - after * slope[i - 1]) * pivot
    slope[last] = (value - lower * slope[last - 1]) / (diagonal - lower * upper[last - 1])
    for i in range(last - 1, -1, -1):
        slope[i] -= upper[i] * slope[i + 1]
        bend = (slope[i] + slope[i + 1] - 2 * secant[i]) * inverse[i]
        cubics[i, 0] = slope[i]
        cubics[i, 1] = (secant[i] - slope[i]) * inverse[i] - bend
        cubics[i, 2] = bend * inverse[i]


@kernel
def _mean_envelope(signal: np.ndarray, counts: tuple[int, int], scratch: Scratch) -> bool:
    """Fills `scratch.mean`. True if no maximum knot is below zero and no minimum above."""
    extrema, knots, heights, cubics, solver, mean = scratch
    left = _reflection(signal, extrema, counts, True)
    right = _reflection(signal, extrema, counts, False)
    straddles = True
    for kind in range(2):
        x, y = knots[kind], heights[kind]
        ends = (left[0], left[1 + kind]), (right[0], right[1 + kind])
        size = _place_knots(signal, extrema[kind, : counts[kind]], ends[0], ends[1], x, y)
        _fit_spline(x, y, size, cubics[kind], solver)
        for i in range(size):
            straddles &= y[i] <= 0 if kind else y[i] >= 0
        x[size - 1] = np.inf

    top = bottom = 0
    while knots[0, top + 1] < 0:
        top += 1
    while knots[1, bottom + 1] < 0:
        bottom += 1
    for i in range(len(signal)):
        top += knots[0, top + 1] <= i
        bottom += knots[1, bottom + 1] <= i
        mean[i] = 0.5 * (_at(scratch, 0, top, i) + _at(scratch, 1, bottom, i))
    return straddles


@njit(inline="always")
def _at(scratch: Scratch, kind: int, piece: int, position: int) -> float:
    t, cubics = position - scratch.knots[kind, piece], scratch.cubics
    slope = cubics[kind, piece, 0] + t * (cubics[kind, piece, 1] + t * cubics[kind, piece, 2])
    return scratch.heights[kind, piece] + t * slope


@kernel
def _settled(mode: np.ndarray, change: np.ndarray) -> bool:
    """Whether subtracting `change`, which left `mode`, altered it little."""
    energy = old_energy = moved = 0.0
    for i in range(len(mode)):
        energy += mode[i] ** 2
        old_energy += (mode[i] + change[i]) ** 2
        moved += change[i] ** 2
    if energy < 1e-10:
        return False
    if moved / old_energy < 0.2:
        return True
    low, high, relative = np.inf, -np.inf, 0.0
    for i in range(len(mode)):
        low, high = min(low, mode[i] + change[i]), max(high, mode[i] + change[i])
        relative += (change[i] / mode[i]) ** 2
    return moved / (high - low) < 0.001 or relative < 0.2


@kernel
def sift(mode: np.ndarray, scratch: Scratch) -> int:
    """Sifts a signal, in place, into its fastest mode. Returns the mode's count of extrema.

    With two or fewer it is a trend, not a mode. 0 means that it became one before it settled.
    """
    counts = find_extrema(mode, scratch.extrema)
    for _ in range(_MAX_PASSES):
        if counts[0] + counts[1] <= 2 or min(counts) == 0:
            return 0
        straddles = _mean_envelope(mode, counts, scratch)
        for i in range(len(mode)):
            mode[i] -= scratch.mean[i]
        counts = find_extrema(mode, scratch.extrema)
        if (
            straddles
            and abs(counts[0] + counts[1] - _zero_crossings(mode)) < 2
            and _settled(mode, scratch.mean)
        ):
            break
    return counts[0] + counts[1]


@kernel
def average_sifts(
    signal: np.ndarray, noises: np.ndarray, fastest: bool, total: np.ndarray, scratch: Scratch
) -> None:
    """Adds to `total` the mean over trials of the first or the last row of a one-mode EMD."""
    mode = np.empty(len(signal))
    share = 1 / len(noises)
    for noise in noises:
        for i in range(len(signal)):
            mode[i] = signal[i] + noise[i]
        is_trend = sift(mode, scratch) <= 2
        leaves_something = False
        for i in range(len(signal)):
            leaves_something |= abs(signal[i] + noise[i] - mode[i]) > 1e-8
        for i in range(len(signal)):
            if is_trend:
                total[i] += share * (signal[i] + noise[i])
            elif fastest or not leaves_something:
                total[i] += share * mode[i]
            else:
                total[i] += share * (signal[i] + noise[i] - mode[i])
