"""The search for the best mode: Powell from random starts, EM on each result, then moves from the best."""

from dataclasses import dataclass

import numpy as np

from electorate.jobs.core.context import Context
from electorate.jobs.spatial.election import Packed
from electorate.jobs.spatial.mixture import from_powell, ordered, to_powell
from electorate.jobs.spatial.moves import FINE, Mode, climbed, highest, polished, random_start
from electorate.kernels.arrays import Floats
from electorate.kernels.powell import maximise
from electorate.kernels.spatial_density import PowellTarget

# Log-posteriors closer than this count as one mode.
SAME_MODE = 0.05
_CLIMBERS, _IDLE_ROUNDS, _MAX_ROUNDS = 4, 2, 12


@dataclass(frozen=True)
class Restart:
    raw: Mode
    polished: Mode
    evaluations: int


def powell_restart(random: np.random.Generator, packed: Packed, clusters: int) -> Restart:
    start = random_start(random, packed, clusters)
    point = to_powell(start)
    value, evaluations = maximise(PowellTarget(packed.votes), point, np.eye(len(point)))
    raw = from_powell(point)
    return Restart(Mode(raw, value), polished(packed, raw), evaluations)


def distinct(modes: list[Mode]) -> list[tuple[Mode, int]]:
    """The different modes, best first, each with the number of times that it was reached."""
    groups: list[list[Mode]] = []
    for mode in sorted(modes, key=lambda mode: -mode.log_posterior):
        if groups and groups[-1][0].log_posterior - mode.log_posterior < SAME_MODE:
            groups[-1].append(mode)
        else:
            groups.append([mode])
    return [(group[0], len(group)) for group in groups]


def _climb(climber: tuple[np.random.Generator, Mode], packed: Packed) -> list[Mode]:
    random, mode = climber
    return climbed(random, packed, mode, moves=min(mode.mixture.shape[1] ** 2, 64))


def explored(context: Context, label: str, packed: Packed, modes: list[Mode]) -> list[Mode]:
    """`modes`, and those that rounds of moves from the best few reach, until rounds stop finding better."""
    idle = 0
    for turn in range(_MAX_ROUNDS):
        leaders = [mode for mode, _ in distinct(modes)[:_CLIMBERS]]
        climbers = [(context.random(f"{label}-move-{turn}", rank), mode) for rank, mode in enumerate(leaders)]
        modes = modes + [mode for path in context.tasks.map(_climb, climbers, 1, packed) for mode in path]
        idle = 0 if highest(modes).log_posterior > leaders[0].log_posterior + SAME_MODE else idle + 1
        if idle == _IDLE_ROUNDS:
            break
    return modes


def finished(mixture: Floats, packed: Packed) -> Mode:
    """The mode above `mixture`, polished to the end, with its clusters in order."""
    mode = polished(packed, mixture, FINE)
    return Mode(ordered(mode.mixture, packed.election), mode.log_posterior)
