"""Named fields over the plain arrays of numbers that stages hand to each other."""

import numpy as np


def layout(**shapes: tuple[int, ...]) -> np.dtype:
    return np.dtype([(name, float, shape) for name, shape in shapes.items()])


def blank(fields: np.dtype, count: int) -> np.ndarray:
    return records_of(np.full((count, fields.itemsize // 8), np.nan), fields)


def numbers_of(records: np.ndarray) -> np.ndarray:
    """With the fields laid out along one more axis."""
    return records[..., None].view(float)


def records_of(numbers: np.ndarray, fields: np.dtype) -> np.ndarray:
    return np.ascontiguousarray(numbers).view(fields)[..., 0]
