import numpy as np
import pytest

from basisline.models.validation import EarlyStopping, purged_split, shrinkage


def factor(predicted, actual):
    return shrinkage(predicted * actual, predicted**2)


def monitor_of(labels, patience):
    labels = labels[:, None, None]
    return EarlyStopping(labels, np.ones_like(labels), np.arange(len(labels)), patience)


def test_no_training_label_reaches_into_validation():
    training, validation = purged_split(np.arange(50), horizon=5)
    assert np.flatnonzero(validation).tolist() == list(range(40, 50))
    assert np.flatnonzero(training).max() == 35


def test_trust_is_the_slope_less_a_standard_error():
    predicted = np.array([1.0, -1, 1, -1])
    assert factor(predicted, 0.5 * predicted) == 0.5
    assert factor(predicted, 0.5 * predicted + 0.2) == pytest.approx(0.5 - 0.4 / 4)
    assert factor(predicted, -predicted) == factor(0 * predicted, predicted) == 0


def test_the_best_of_many_useless_steps_earns_no_more_trust_than_one_does():
    rng, stopped, chosen = np.random.default_rng(0), [], []
    for _ in range(200):
        labels, steps = rng.normal(size=200), 0.1 * rng.normal(size=(12, 200))
        monitor = monitor_of(labels, patience=12)
        kept = [step for step in steps if monitor.is_best(step)][-1]
        stopped.append(monitor.shrinkage.item() > 0)
        chosen.append(factor(kept, labels) > 0)
    # Noise passes one standard error 16% of the time, and the best of twelve tries 87%.
    assert np.mean(stopped) == pytest.approx(0.16, abs=0.07)
    assert np.mean(chosen) == pytest.approx(0.87, abs=0.07)


def test_training_goes_on_only_while_it_earns():
    labels = np.random.default_rng(0).normal(size=200)
    useless, improving = monitor_of(labels, patience=2), monitor_of(labels, patience=2)
    for share in (0, 0.2, 0.4):
        useless.is_best(-share * labels)
        assert improving.is_best(share * labels)
    assert (useless.has_stopped, improving.has_stopped) == (True, False)
    assert (useless.shrinkage.item(), improving.shrinkage.item()) == (0, 1)
