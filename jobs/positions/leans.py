"""The posterior of each state's precincts. This is the face that `forecast` uses too."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from electorate.jobs.core.context import Context
from electorate.jobs.core.sampling import MAX_RHAT, Sample, diagnosed
from electorate.jobs.positions.panel import Panel, panel_of
from electorate.jobs.positions.pilot import Pilot, run_pilots
from electorate.kernels.arrays import Floats
from electorate.kernels.positions import Prior, State, Summaries, run_chain, variances

FEWEST_EFFECTIVE = 400
_WARMUP = 20
_DOUBLINGS = 4
_WATCHED = 10


@dataclass(frozen=True)
class Leans:
    """Positions are in sds of the voters within a precinct. Right is positive.

    Attributes:
        mean: (years + 1, precincts). In each year's average contest the left's share of a precinct is
            Φ(−position). The last row averages the years. `variance` is the posterior's.
        loadings: By contest: how strongly it follows position, where its year's average contest has 1.
        draws: (chains × draws, summaries), and `between` (chains × draws, years): the variance of positions.
        dispersion: (chains, 2). The real cells' squared residuals, and simulated cells', in binomial
            variances.
        sample: The draws that mixed worst.
    """

    panel: Panel
    prior: Prior
    mean: Floats
    variance: Floats
    loadings: Floats
    draws: Floats
    between: Floats
    dispersion: Floats
    sample: Sample

    @property
    def noise_variance(self) -> Floats:
        """By contest, in a precinct so large that chance plays no part."""
        return self.prior.excess * self.prior.degrees / (self.prior.degrees - 2)


@dataclass(frozen=True)
class _Chain:
    kept: Floats
    moments: Floats
    last: State
    dispersion: Floats


def mixed(sample: Sample) -> bool:
    return bool(sample.rhat.max() < MAX_RHAT and sample.ess.min() >= FEWEST_EFFECTIVE)


def worth_more_sweeps(sample: Sample) -> bool:
    """They cannot make up for too few draws."""
    return not mixed(sample) and sample.parameters[..., 0].size >= 2 * FEWEST_EFFECTIVE


def _chain(
    task: tuple[np.random.Generator, _Chain | None], pilot: Pilot, summaries: Summaries, draws: int, thin: int
) -> _Chain:
    """A new chain, or an earlier one at twice its length, of which every second draw is kept."""
    (random, earlier), cells = task, pilot.cells
    state = deepcopy(earlier.last if earlier else pilot.state)._replace(precision=np.empty(len(cells.probit)))
    if earlier is None:
        # Scattered residuals make every chain choose its outliers anew.
        random.shuffle(state.residual)
    sweeps = (0, draws // 2, thin) if earlier else (_WARMUP, draws, thin)
    kept, moments = run_chain(cells, pilot.prior, state, pilot.conflicted, summaries, sweeps, random)
    if earlier:
        kept, moments = np.vstack([earlier.kept[::2], kept]), (earlier.moments + moments) / 2
    simulated = (
        random.standard_t(pilot.prior.degrees, len(cells.probit)) ** 2 * variances(cells, pilot.prior)[0]
    )
    dispersion = np.mean([state.residual**2, simulated] / cells.binomial, axis=1)
    return _Chain(kept, moments, state._replace(precision=np.empty(0)), dispersion)


def _worst_mixed(kept: Floats) -> Sample:
    """Ranking every series would cost more than drawing it, so plain moments pick the worst few first."""
    centred = kept - kept.mean(axis=(0, 1))
    centred /= centred.std(axis=(0, 1)) + 1e-300
    halves = centred[:, : kept.shape[1] // 2 * 2].reshape(2 * len(kept), -1, kept.shape[2])
    signs = (halves.mean(axis=1).var(axis=0), (centred[:, 1:] * centred[:, :-1]).mean(axis=(0, 1)))
    return diagnosed(kept[..., np.unique([sign.argsort()[-_WATCHED:] for sign in signs])])


def _gathered(panel: Panel, pilot: Pilot, chains: list[_Chain], sample: Sample) -> Leans:
    years, cells = len(panel.years), pilot.cells
    mean, square = np.mean([chain.moments for chain in chains], axis=0).reshape(2, years + 1, -1)
    loadings = np.mean([chain.last.loadings for chain in chains], axis=0)
    loadings /= np.bincount(cells.contest_year, cells.contest_weight * loadings)[cells.contest_year]
    kept, dispersion = (
        np.vstack([chain.kept for chain in chains]),
        np.array([chain.dispersion for chain in chains]),
    )
    variance = (square - mean**2).clip(min=0)
    return Leans(
        panel, pilot.prior, mean, variance, loadings, kept[:, :-years], kept[:, -years:], dispersion, sample
    )


def sample_leans(
    context: Context, panels: list[Panel], pilots: list[Pilot], rows: list[csr_array], chains: int, draws: int
) -> list[Leans]:
    """Fan out every state's chains. While a state's fall short, they are run on to twice their length.

    Args:
        rows: For each state, the linear functions of its flattened `Leans.mean` whose draws are wanted.
    """
    leans: dict[int, Leans] = {}
    unmixed: dict[int, Sequence[_Chain | None]] = dict.fromkeys(range(len(panels)), [None] * chains)
    for doubling in range(_DOUBLINGS + 1):
        running = {}
        for place, earlier in unmixed.items():
            voters, wanted = panels[place].voters, rows[place]
            starts, columns = wanted.indptr.astype(np.uint32), wanted.indices.astype(np.uint32)
            summaries = Summaries(starts, columns, wanted.data, voters / voters.sum(axis=1, keepdims=True))
            tasks = [(context.random(f"chain-{place}-{doubling}", at), one) for at, one in enumerate(earlier)]
            running[place] = context.tasks.start(
                _chain, tasks, 1, pilots[place], summaries, draws, 2**doubling
            )
        unmixed = {}
        while running:
            runs = running.pop(place := min(running))()
            sample = context.tasks.run(context.aside(_worst_mixed), np.stack([run.kept for run in runs]))
            leans[place] = _gathered(panels[place], pilots[place], runs, sample)
            if worth_more_sweeps(sample):
                unmixed[place] = runs
    return list(leans.values())


def fit_leans(
    context: Context, votes: pd.DataFrame, clusters: int, restarts: int, chains: int, draws: int
) -> Leans:
    """One state's leans, from precinct, year, office, district, left_votes and right_votes."""
    panel = context.tasks.run(panel_of, votes)
    pilots, _ = run_pilots(context, [panel], clusters, restarts)
    return sample_leans(context, [panel], pilots, [csr_array((0, pilots[0].positions.size))], chains, draws)[
        0
    ]
