"""Training within a small card's memory. The CPU stands in for the card."""

from functools import partial

import numpy as np
import pytest
import torch

from basisline.data import InputError
from basisline.models.networks import memory, stack, training
from basisline.models.networks.ensemble import as_state
from basisline.models.networks.problem import Problem
from basisline.models.networks.schedule import Schedule
from basisline.models.networks.training import Trainer
from basisline.models.sf.networks import build
from basisline.models.sf.shape import Shape

MB = 2**20


class Counting:
    """Prefers every step, and stops after some checks."""

    def __init__(self, checks):
        self.left, self.outputs = checks, None

    @property
    def has_stopped(self):
        return self.left <= 0

    def is_best(self, outputs):
        assert not self.has_stopped
        self.left, self.outputs = self.left - 1, outputs.copy()
        return True


def shaped(architecture="transformer", **sizes):
    sizes = {"width": 16, "heads": 4, "past_steps": 2, "known_steps": 1} | sizes
    return Shape(architecture, 90, 6, 2, 4, False, **sizes)


def posed(shape, seeds, rows=400, checks=9):
    rng, early = np.random.default_rng(rows), np.arange(rows) < rows // 2
    past = rng.normal(size=(rows, shape.past_steps, shape.inputs))
    inputs = past, rng.normal(size=(rows, shape.past_steps + 3, 2))
    labels, monitor = past[:, -1, :24].reshape(rows, 4, 6), partial(Counting, checks)
    return Problem(inputs, labels, np.ones_like(labels), early, ~early, monitor, range(seeds))


def trained(shape, problems, batch_size=32, steps=2):
    schedule = Schedule(steps=steps, check_every=2, learning_rate=0.001)
    return list(Trainer(partial(build, shape), schedule, batch_size, True).train(problems))


def peak_of(work):
    """The most bytes that tensors held at once, by torch's own record of its allocations."""
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        work()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    return np.cumsum([e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())]).max()


def assert_alike(found, expected):
    for (_, monitor, curve), (_, other, alone) in zip(found, expected, strict=True):
        np.testing.assert_allclose(curve, alone, atol=1e-3)
        assert monitor.left == other.left and np.abs(other.outputs).max() > 1e-4
        assert np.abs(monitor.outputs - other.outputs).max() < 0.01 * np.abs(other.outputs).max()


@pytest.mark.parametrize(
    ("shape", "seeds", "batch_size"),
    [
        (shaped(), 16, 64),
        (shaped(past_steps=48, known_steps=24, heads=16), 1, 32),
        (shaped(width=96), 4, 4),
        (shaped("mlp"), 24, 256),
        (shaped("lstm", past_steps=16), 1, 2048),
    ],
    ids=["seeds", "scores", "weights", "mlp", "lstm"],
)
def test_training_stays_within_the_room_and_uses_a_fair_part(monkeypatch, shape, seeds, batch_size):
    def peak(room):
        monkeypatch.setattr(training, "memory_budget", lambda _: room)
        problems = [posed(shape, seeds, rows) for rows in (100, 120)]
        # The weights that are handed back lie off the card.
        trainer = Trainer(partial(build, shape), Schedule(steps=2), batch_size, True)
        return peak_of(lambda: [None for _ in trainer.train(problems)])

    assert 3 * MB < peak(20 * MB) < 20 * MB < peak(10_000 * MB)


def test_a_batch_in_several_passes_learns_the_same(monkeypatch):
    shape = shaped()
    whole = trained(shape, [posed(shape, 2)], steps=6)
    monkeypatch.setattr(training, "memory_budget", lambda _: MB)
    assert_alike(trained(shape, [posed(shape, 2)], steps=6), whole)


def test_members_that_stop_are_dropped_and_the_rest_learn_as_they_would_alone(monkeypatch):
    shape, sizes, descend = shaped(), [], stack.Stack.descend
    problems = [posed(shape, 1, rows, checks) for rows, checks in ((90, 2), (100, 4), (80, 3))]
    alone = [trained(shape, [problem], steps=8)[0] for problem in problems]
    monkeypatch.setattr(
        stack.Stack, "descend", lambda own, *a: (sizes.append(len(own.averaged)), descend(own, *a))
    )
    together = trained(shape, problems, steps=8)
    assert sizes == [3, 3, 2, 2, 1, 1]
    assert_alike(together, alone)
    heads = [
        as_state([one.weights for one in own])["network.head.1.weight"] for own in (together, alone)
    ]
    np.testing.assert_allclose(*heads, atol=1e-5)


def test_a_stack_that_runs_out_of_memory_midway_is_split_and_begins_again(monkeypatch):
    shape, tried, descend = shaped(), [], stack.Stack.descend
    problems = [posed(shape, 3, rows) for rows in (90, 100)]
    expected = trained(shape, problems, steps=4)

    def crowded(own, *arguments):
        tried.append(len(own.averaged))
        if len(tried) > 3 and tried[-1] > 2:
            raise torch.OutOfMemoryError
        descend(own, *arguments)

    monkeypatch.setattr(stack.Stack, "descend", crowded)
    assert_alike(trained(shape, problems, steps=4), expected)
    assert tried[0] == 6 and tried[-1] <= 2


def test_a_network_too_large_for_the_card_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (MB, 8000 * MB))
    assert memory.memory_budget("cuda") == 0.75 * MB
    shape = shaped(width=64)
    with pytest.raises(InputError, match="does not fit"):
        next(Trainer(partial(build, shape), Schedule(), 32, True, "cuda").train([posed(shape, 1)]))
