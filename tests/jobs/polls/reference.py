"""The pooled model of polls that are not outliers, written as one multivariate normal, with no filter."""

import numpy as np
import pandas as pd


def days(polls):
    return (polls["end_date"] - polls["end_date"].min()).dt.days.to_numpy(float)


def noise_variance(polls, errors):
    sampling = 0.25 / (polls["sample_size"] * (polls["dem"] + polls["rep"]))
    return ((sampling + errors.poll_noise**2) / polls["new_fieldwork"]).to_numpy()


def joint_normal(polls, errors):
    """The polls' prior mean, then their covariance through the national share, through leans, and in all."""
    day, firm = days(polls), pd.factorize(polls["pollster"])[0]
    asked = np.column_stack([polls["population"] == name for name in ("registered", "adults")]).astype(float)
    national = 0.1**2 + errors.daily_drift**2 * np.minimum.outer(day, day)
    apart = np.abs(np.subtract.outer(day, day))
    leans = errors.lean_sd**2 * np.equal.outer(firm, firm) * 0.5 ** (apart / errors.lean_half_life_days)
    rest = np.square(errors.effect_sds) * asked @ asked.T + np.diag(noise_variance(polls, errors))
    mean = 0.5 + asked @ [errors.registered_effect, errors.adults_effect]
    return mean, national, leans, national + leans + rest
