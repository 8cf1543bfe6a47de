"""The training loop that all networks share. It takes one network, or many stacked as one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Generic, NamedTuple

import torch

from ...data import InputError
from .ensemble import Build, Weights, can_stack, one_thread, seeded
from .losses import Curve
from .memory import Footprint, memory_budget
from .problem import AnyMonitor, Member, Problem
from .schedule import Device, Schedule
from .stack import Rows, Stack

_DRAWN_STEPS = 100


class Trained(NamedTuple, Generic[AnyMonitor]):
    """One network: its best weights, its early-stopping monitor, and its learning curve."""

    weights: Weights
    monitor: AnyMonitor
    curve: Curve


@dataclass(frozen=True)
class Trainer:
    """Adam on the squared error, with early stopping."""

    build: Build
    schedule: Schedule
    batch_size: int | None = None
    """None takes every training row at each step."""
    stacked: bool = False
    """Whether as many networks as fit in memory train as one."""
    device: Device = "cpu"
    averaged_steps: int = 1
    """The weights that are validated and kept are a moving average over about this many steps."""
    decay: float = 0

    def train(self, problems: Iterable[Problem[AnyMonitor]]) -> Iterator[Trained[AnyMonitor]]:
        """A network for each seed of each problem.

        A problem is taken up only when there is memory for it. If a GPU runs out of memory all the
        same, the stack begins again in half the memory.
        """
        if self.device == "cuda" and not torch.cuda.is_available():
            raise InputError('torch finds no GPU here. Set device = "auto" or "cpu".')
        members = ((problem, seed) for problem in problems for seed in problem.seeds)
        if not (first := next(members, None)):
            return
        network, budget = seeded(self.build, 0), memory_budget(self.device)
        with one_thread():
            footprint = Footprint.of(network, first[0], self.batch_size)
        stacks, waiting = self.stacked and can_stack(network), [first]
        while waiting:
            later, stack, rest = iter(waiting), [], []
            for member in chain(later, members):
                if stack and not (stacks and footprint.fits(budget, [*stack, member])):
                    rest = [member, *later]
                    break
                stack.append(member)
            try:
                with one_thread():
                    trained = self._train(stack, self._rows_a_pass(footprint, budget, stack))
            except torch.OutOfMemoryError:
                budget, waiting = budget / 2, stack + rest
            else:
                # Asking also hands the stack's memory back.
                budget, waiting = min(budget, memory_budget(self.device)), rest
                yield from trained

    def _rows_a_pass(self, footprint: Footprint, budget: float, stack: Sequence[Member]) -> int:
        if (rows := footprint.rows_within(budget, stack)) >= 1:
            return rows
        if self.device == "cpu":
            return 1
        raise InputError(
            "One network of this size does not fit in the GPU's free memory. Close what else "
            'uses it, make the network smaller, or set device = "cpu".'
        )

    def _train(
        self, members: Sequence[Member[AnyMonitor]], limit: int
    ) -> list[Trained[AnyMonitor]]:
        schedule, monitors = self.schedule, [problem.monitor() for problem, _ in members]
        rows = Rows(members, self.batch_size, limit, self.device)
        stack = Stack(self.build, [seed for _, seed in members], self.device)
        best, active, step = stack.averaged.clone(), list(range(len(members))), 0
        curves: list[Curve] = [[] for _ in members]
        while True:
            outputs, losses = stack.outputs(rows.held_out(active)), stack.training_losses()
            better = []
            for place, member in enumerate(active):
                problem = members[member][0]
                predicted = outputs[place, : problem.validation.sum()]
                curves[member].append((step, losses[place], problem.validation_loss(predicted)))
                if monitors[member].is_best(predicted):
                    better.append(place)
            best[[active[place] for place in better]] = stack.averaged[better]
            kept = [
                place for place, member in enumerate(active) if not monitors[member].has_stopped
            ]
            if not kept or step == schedule.steps:
                return list(map(Trained, map(stack.named, best.cpu()), monitors, curves))
            if len(kept) < len(active):
                stack.keep(kept)
                active = [active[place] for place in kept]
            check = min(step + schedule.check_every, schedule.steps)
            while step < check:
                for passes in rows.batches(active, min(check - step, _DRAWN_STEPS)):
                    rate = schedule.learning_rate / 2 ** (step // schedule.halve_every)
                    step += 1
                    stack.descend(passes, rate, self.decay, 1 / min(step, self.averaged_steps))
