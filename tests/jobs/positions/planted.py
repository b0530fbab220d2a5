"""How often the intervals hold the truth of simulated states."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr

import electorate
from electorate.jobs.positions.simulate import RESPONSE, simulated_state

QUICK = {"restarts": 4, "chains": 4, "draws": 250}


def median_voter(positions, voters):
    return brentq(lambda x: voters @ ndtr(x - positions) - voters.sum() / 2, -5, 5)


def held(seed, **design):
    """Only the origin is taken from the fit: it is the average contest's, which has no part in the truth."""
    state = simulated_state(np.random.default_rng(seed), **design)
    result = electorate.fit("positions", returns=state.returns, seed=seed, **QUICK)
    precincts = result["precincts"].set_index("precinct")
    truth = state.positions + np.average(precincts.position - state.positions, weights=precincts.voters)
    house = state.returns.query("office == 'State House' and year == year.max()")
    medians = house.groupby("district").precinct.agg(
        lambda ids: median_voter(truth[ids], precincts.voters[ids])
    )
    districts = result["districts"].query("map == 'State House' and year == year.max()")
    shares = state.house_shares[districts.district.astype(int) - 1]
    response = result["scale"].query("parameter == 'response'")
    return {
        "precincts": truth.between(precincts.low, precincts.high).mean(),
        "medians": ((districts.low <= medians.to_numpy()) & (medians.to_numpy() <= districts.high)).mean(),
        "unopposed shares": ((districts.share_low <= shares) & (shares <= districts.share_high))[
            ~districts.contested
        ].mean(),
        "response": ((response.low <= RESPONSE) & (response.high >= RESPONSE)).mean(),
        "response given": len(response),
    }


def coverage(seeds, **design):
    return pd.DataFrame([held(seed, **design) for seed in seeds]).mean()
