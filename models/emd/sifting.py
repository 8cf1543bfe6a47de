"""One mode of an empirical mode decomposition, by PyEMD's default rules, in numba.

Kernels that call each other stay in this file: numba's disk cache notices changes file by file.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

# The kernels allocate nothing, so they need no reference counts, which cost more than the splines.
# Sums may be taken in any order, which lets them run in vector registers.
_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": {"reassoc", "contract", "nsz"}}
kernel = njit(cache=True, error_model="numpy", nogil=True, **_OPTIONS)

_MAX_PASSES = 999
_MIRRORED = 2
# A minor grows by under 2**26 a row, so it cannot overflow in this many.
_ROWS_A_RESCALING = 32
_LANES = 8


class Scratch(NamedTuple):
    """Work arrays, made once a decomposition. Row 0 is for maxima and row 1 for minima."""

    extrema: np.ndarray
    knots: np.ndarray
    heights: np.ndarray
    cubics: np.ndarray
    solver: np.ndarray
    envelopes: np.ndarray
    mean: np.ndarray
    mode: np.ndarray


def scratch_for(length: int) -> Scratch:
    capacity = length + 4 * _MIRRORED
    return Scratch(
        np.zeros((3, capacity), np.int64),
        np.zeros((2, capacity)),
        np.zeros((2, capacity)),
        np.zeros((2, 3, capacity)),
        np.zeros((3, capacity)),
        np.zeros((2, length + _LANES)),
        np.zeros(length),
        np.zeros(length),
    )


@kernel
def find_extrema(signal: np.ndarray, extrema: np.ndarray) -> tuple[int, int]:
    """Writes the positions of maxima and minima to `extrema`, and returns how many of each."""
    flat = 0
    for i in range(len(signal) - 1):
        flat += signal[i + 1] == signal[i]
    if flat:
        return _extrema_with_plateaus(signal, extrema)
    # Turns are found as bits, 64 at a time. They alternate in kind.
    turns, count, one = extrema[2], np.uint64(0), np.uint64(1)
    first = 0 if signal[1] > signal[0] else 1
    for start in range(0, len(signal) - 2, 64):
        part, bits = signal[start : start + 66], np.uint64(0)
        for i in range(len(part) - 2):
            is_turn = (part[i + 1] > part[i]) != (part[i + 2] > part[i + 1])
            bits |= np.uint64(is_turn) << np.uint64(i)
        while bits:
            turns[count] = start + 1 + int(trailing_zeros(bits))  # pyright: ignore[reportCallIssue]
            count, bits = count + one, bits & (bits - one)
    odd, even = int(count) // 2, (int(count) + 1) // 2
    for i in range(even):
        extrema[first, i], extrema[1 - first, i] = turns[2 * i], turns[2 * i + 1]
    return (odd, even) if first else (even, odd)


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
    inner_knots, inner_heights = knots[size:], heights[size:]
    for i in range(count):
        inner_knots[i], inner_heights[i] = positions[i], signal[np.uint64(positions[i])]
    size += count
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
    width, secant, upper = solver[0], solver[1], solver[2]
    slope, square, cube = cubics[0], cubics[1], cubics[2]
    for i in range(last):
        width[i] = x[i + 1] - x[i]
        cube[i] = inverse = 1 / width[i]
        secant[i] = (y[i + 1] - y[i]) * inverse

    if size == 3:
        upper[0], slope[0] = 0.5, 1.5 * secant[0]
        lower, diagonal, value = 1.0, 2.0, 3 * secant[1]
    else:
        near, far = width[0], width[1]
        upper[0] = (near + far) / far
        slope[0] = ((3 * near + 2 * far) * secant[0] + near**2 / far * secant[1]) / (near + far)
        near, far = width[last - 1], width[last - 2]
        lower, diagonal = near + far, far
        value = (near**2 * secant[last - 2] + (3 * near + 2 * far) * far * secant[last - 1]) / lower
    # Pivots are ratios of leading minors, so that no row waits for the row before it to divide.
    carried = slope[0]
    for first in range(0, last - 1, _ROWS_A_RESCALING):
        minor, older = 1.0, upper[first]
        for row in range(first, min(first + _ROWS_A_RESCALING, last - 1)):
            i, j = np.uint64(row), np.uint64(row + 1)
            before, after = width[i], width[j]
            latest = 2 * (before + after) * minor - after * older
            pivot = minor / latest
            minor, older = latest, before * minor
            carried = 3 * (after * secant[i] + before * secant[j]) * pivot - after * pivot * carried
            upper[j], slope[j] = before * pivot, carried
    slope[last] = carried = (value - lower * carried) / (diagonal - lower * upper[last - 1])
    for back in range(last):
        i = np.uint64(last - 1 - back)
        slope[i] = carried = slope[i] - upper[i] * carried
    for i in range(last):
        inverse = cube[i]
        bend = (slope[i] + slope[i + 1] - 2 * secant[i]) * inverse
        square[i], cube[i] = (secant[i] - slope[i]) * inverse - bend, bend * inverse


@kernel
def _mean_envelope(signal: np.ndarray, counts: tuple[int, int], scratch: Scratch) -> bool:
    """Fills `scratch.mean`. True if no maximum knot is below zero and no minimum above."""
    extrema, knots, heights, cubics, solver, envelopes, mean, _ = scratch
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
        _draw_spline(x, y, size, cubics[kind], envelopes[kind])
    upper, lower = envelopes[0], envelopes[1]
    for i in range(len(mean)):
        mean[i] = (upper[i] + lower[i]) / 2
    return straddles


@kernel
def _draw_spline(
    x: np.ndarray, y: np.ndarray, size: int, cubics: np.ndarray, curve: np.ndarray
) -> None:
    """Each piece is drawn in whole vectors, and the next piece overwrites what ran over.

    Noise has pieces of two to five samples, at whose ends a plain loop would be mispredicted.
    """
    length, at = len(curve) - _LANES, 0
    for piece in range(size - 1):
        stop = length if piece == size - 2 else min(int(x[piece + 1]), length)
        cubic = y[piece], cubics[0, piece], cubics[1, piece], cubics[2, piece]
        while at < stop:
            _draw_lanes(curve, at, at - x[piece], cubic)  # pyright: ignore[reportCallIssue]
            at += _LANES
        at = max(stop, 0)


@intrinsic
def _draw_lanes(_: Any, curve: Any, at: Any, offset: Any, cubic: Any) -> Any:
    """`curve[at + i] = cubic(offset + i)` for each lane, which numba would not do as one vector."""
    vector, lane = ir.VectorType(ir.DoubleType(), _LANES), ir.IntType(32)

    def generate(context: Any, code: Any, _: Any, given: Any) -> None:
        def spread(value: Any) -> Any:
            first = code.insert_element(vector(ir.Undefined), value, lane(0))
            return code.shuffle_vector(first, first, ir.VectorType(lane, _LANES)([0] * _LANES))

        times = code.fadd(spread(given[2]), vector([float(i) for i in range(_LANES)]))
        *lower, total = (spread(code.extract_value(given[3], power)) for power in range(4))
        for term in reversed(lower):
            total = code.fadd(code.fmul(total, times, flags=["contract"]), term, flags=["contract"])
        start = context.make_array(curve)(context, code, given[0]).data
        code.store(total, code.bitcast(code.gep(start, [given[1]]), vector.as_pointer()), align=8)

    return types.none(curve, at, offset, cubic), generate


@kernel
def _has_converged(mode: np.ndarray, change: np.ndarray) -> bool:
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

    With two or fewer it is a trend, not a mode. 0 means that it became one before it converged.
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
            and _has_converged(mode, scratch.mean)
        ):
            break
    return counts[0] + counts[1]


@kernel
def average_sifts(
    signal: np.ndarray, noises: np.ndarray, fastest: bool, total: np.ndarray, scratch: Scratch
) -> None:
    """Adds to `total` the mean over trials of the first or the last row of a one-mode EMD."""
    mode = scratch.mode
    share = 1 / len(noises)
    for noise in noises:
        for i in range(len(signal)):
            mode[i] = signal[i] + noise[i]
        is_trend = sift(mode, scratch) <= 2
        left = 0
        for i in range(len(signal)):
            left += abs(signal[i] + noise[i] - mode[i]) > 1e-8
        # The row is the whole input, the mode, or the input less the mode.
        input_weight, mode_weight = (
            (share, 0.0) if is_trend else (0.0, share) if fastest or not left else (share, -share)
        )
        for i in range(len(signal)):
            total[i] += input_weight * (signal[i] + noise[i]) + mode_weight * mode[i]
