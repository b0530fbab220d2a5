"""The posterior of the groups' support under a uniform prior, taking the model's variance as true."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from electorate.jobs.core.context import Context
from electorate.jobs.core.sampling import Sample, sample_posterior
from electorate.jobs.demographics.settings import Settings
from electorate.kernels.arrays import Floats
from electorate.kernels.demographics import Blocks, maximise


def _peak(votes: Blocks, best: Floats) -> Floats:
    """The chains move in log odds, where the peak is finite even if the best support is 0 or 1."""
    return np.asarray(logit(maximise(best.clip(1e-3, 1 - 1e-3), votes, 1.0)[0]))


def sample_support(context: Context, votes: Blocks, best: Floats, settings: Settings) -> Sample:
    target = context.tasks.share(votes)
    peak = context.tasks.run(_peak, target, best)
    return sample_posterior(context, "chain", target, peak, expit, settings.chains, settings.draws)


def draws_table(sample: Sample, groups: pd.Index) -> pd.DataFrame:
    chain, draw = np.indices(sample.parameters.shape[:2]).reshape(2, -1)
    columns = {f"support[{group}]": sample.parameters[..., at].ravel() for at, group in enumerate(groups)}
    return pd.DataFrame({"chain": chain, "draw": draw, **columns})
