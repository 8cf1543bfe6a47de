"""Labels, the purged validation split, early stopping and shrinkage."""

import numpy as np

VALIDATION_SHARE = 0.2
_NOISE_T_SQUARED = 6
# A check that saves less of the squared error than this is no reason to train on.
_LEAST_GAIN = 0.002


def purged_split(origins: np.ndarray, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """Masks over `origins` (day numbers, rising) for training and for validation.

    Validation is the latest block. Training stops early enough that no label of its own falls
    after that block's first origin.
    """
    first = origins[-max(1, round(VALIDATION_SHARE * len(origins)))]
    return origins + horizon <= first, origins >= first


def shrinkage(matched: np.ndarray, claimed: np.ndarray, overlap: int = 1) -> np.ndarray:
    """The share of its predicted change that a network keeps, from 0 to 1, for each column.

    It is the slope of held-out outcomes on predictions, less one standard error, so a network
    that is no better than chance falls back on its baseline. Rows are days, in order: `matched`
    sums prediction times outcome, and `claimed` prediction squared. The labels of `overlap`
    neighbours share days.
    """
    size = np.maximum(claimed.sum(axis=0), 1e-300)
    slope = matched.sum(axis=0) / size
    scores = np.concatenate([matched - slope * claimed, np.zeros((overlap, *size.shape))])
    # Moving sums give the Newey-West variance with Bartlett weights.
    sums = scores.cumsum(axis=0)
    sums[overlap:] = sums[overlap:] - sums[:-overlap]
    return np.clip(slope - np.sqrt(np.sum(sums**2, axis=0) / overlap) / size, 0, 1)


class Patience:
    """Keeps the highest score, until `checks` in a row have not raised it by `least`."""

    def __init__(self, checks: int, least: float = 0) -> None:
        self._checks, self._least, self._stale_checks, self._best = checks, least, 0, -np.inf

    @property
    def is_spent(self) -> bool:
        return self._stale_checks >= self._checks

    def is_beaten_by(self, score: float) -> bool:
        if self.is_spent:
            return False
        self._stale_checks = 0 if score > self._best + self._least else self._stale_checks + 1
        better, self._best = score > self._best, max(self._best, score)
        return better


class EarlyStopping:
    """Chooses the step at which a network is kept, and the shrinkage of each of its outputs.

    A step is as good as what it would earn in validation, with each output shrunk. The
    best of many steps looks better than it is, so shrinkage is cross-fitted: each half of the
    block chooses a step, and that step is tried on the other half.

    `labels` and `weights` are row by span by output, and `days` numbers the rows' origins. A span
    lasts `lengths` sessions. Outputs with the same number in `kinds` share one factor.
    """

    def __init__(
        self,
        labels: np.ndarray,
        weights: np.ndarray,
        days: np.ndarray,
        patience: int,
        lengths: tuple[int, ...] = (1,),
        kinds: tuple[int, ...] = (0,),
    ) -> None:
        self._labels, self._weights, self._lengths = labels, weights, lengths
        self._kinds = np.eye(max(kinds) + 1)[list(kinds)]
        numbers, self._firsts = np.unique(days, return_index=True)
        middle = len(numbers) // 2
        self._blocks = slice(None), slice(None, middle), slice(middle, None)
        # No label may reach from the first half into the second.
        self._straddles = (numbers[:, None] + lengths > numbers[middle]) & (
            numbers[:, None] < numbers[middle]
        )
        losses = np.add.reduceat((weights * labels**2).sum(axis=(1, 2)), self._firsts)
        self._patience = [
            Patience(patience, _LEAST_GAIN * losses[block].sum()) for block in self._blocks
        ]
        self._tried = np.zeros((2, len(numbers), len(lengths), len(self._kinds.T)))

    @property
    def has_stopped(self) -> bool:
        return all(patience.is_spent for patience in self._patience)

    def is_best(self, outputs: np.ndarray) -> bool:
        """Whether the step that gave these outputs on the validation rows is the best so far."""
        outputs = outputs.reshape(self._labels.shape)
        products = self._weights * outputs * np.stack([self._labels, outputs])
        sums = np.add.reduceat(products @ self._kinds, self._firsts, axis=1)
        sums[:, self._straddles] = 0
        whole, first, second = (
            patience.is_beaten_by(self._earned(sums[:, block]))
            for patience, block in zip(self._patience, self._blocks, strict=True)
        )
        for chosen, other in ((first, self._blocks[2]), (second, self._blocks[1])):
            if chosen:
                self._tried[:, other] = sums[:, other]
        return whole

    @property
    def shrinkage(self) -> np.ndarray:
        """Span by output."""
        return self._shrinkage_of(self._tried) @ self._kinds.T

    def _shrinkage_of(self, sums: np.ndarray) -> np.ndarray:
        spans = zip(sums[0].swapaxes(0, 1), sums[1].swapaxes(0, 1), self._lengths, strict=True)
        return np.array([shrinkage(*span) for span in spans])

    def _earned(self, sums: np.ndarray) -> float:
        factors, (matched, claimed) = self._shrinkage_of(sums), sums.sum(axis=1)
        return float(np.sum(2 * factors * matched - factors**2 * claimed))


def linear_start(features: np.ndarray, labels: np.ndarray, overlap: int = 1) -> np.ndarray:
    """Feature by label: least squares, with each slope shrunk by how easily it could be noise.

    A network needs far more days than a regression to find a plain linear signal, so it is given
    this to start from. A slope under about 2.4 standard errors becomes 0, and so does one that
    either half of the rows does not show, such as a single crash leaves. `features` are centred,
    and `overlap` neighbours' labels count as one.
    """
    slopes, variances = _regression(features, labels)
    noise = _NOISE_T_SQUARED * overlap
    clear = slopes**2 > noise * variances
    for rows in np.array_split(np.arange(len(labels)), 2):
        slopes_fitted, spread = _regression(
            features[rows] - features[rows].mean(axis=0), labels[rows]
        )
        clear &= slopes_fitted * np.sign(slopes) > np.sqrt(noise / 2 * spread)
    return np.where(clear, slopes - noise * variances / np.where(clear, slopes, 1), 0)


def _regression(features: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes, and White's estimate of their variances."""
    solver = np.linalg.pinv(features)
    slopes = solver @ labels
    return slopes, solver**2 @ (labels - features @ slopes) ** 2


def later_moves(closes: np.ndarray, origins: np.ndarray, steps: int) -> np.ndarray:
    """Origin by step: the log move on each following day; NaN past the last close."""
    moves = np.append(np.diff(np.log(closes)), np.full(steps, np.nan))
    return moves[origins[:, None] + np.arange(steps)]
