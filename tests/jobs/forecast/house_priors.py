"""Where the forecast's priors come from: every House race from 1976 to 2004, before any year that is scored.

Effects are on the probit scale, swings in vote share.
"""

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit
from scipy.special import ndtr, ndtri
from scipy.stats import t as student_t

from electorate.jobs.inputs.frames import with_plain_text
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.read import read_results
from electorate.jobs.inputs.source import Source

LAST_YEAR = 2004
SIDES = {"left": 1, "right": -1}


def house_races(data):
    """One row per race, with the incumbent's side: 1 for Democratic, -1 for Republican, 0 for none."""
    inputs = Inputs(str(data))
    source = Source(path="demographics/1976-2022-house.csv", where={"year": {"max": LAST_YEAR}})
    rows = with_plain_text(read_results(inputs, source).votes).query("stage == 'general'")
    race = ["state", "district", "year"]
    names = rows.candidate.str.replace(r",? (JR|SR|II|III)\.?$", "", regex=True)
    rows = rows.assign(surname=names.str.split().str[-1], side=rows.side.map(SIDES))
    candidates = rows.groupby([*race, "surname"]).agg(votes=("votes", "sum"), side=("side", "first"))
    candidates = candidates.dropna().reset_index()
    winners = candidates.sort_values("votes").drop_duplicates(race, keep="last")
    sitting = candidates.merge(winners[[*race, "surname"]].assign(year=winners.year + 2))
    votes = candidates.pivot_table(index=race, columns="side", values="votes", aggfunc="sum")
    races = pd.DataFrame(
        {"left": votes[1], "right": votes[-1], "incumbent": sitting.groupby(race).side.sum()}
    )
    return races.fillna({"incumbent": 0}).reset_index()


def changes(races, years):
    """Races contested twice on one map, `years` apart, with the change that is not the nation's."""
    races = races[(races.left > 1) & (races.right > 1)]
    races = races.assign(probit=ndtri(races.left / (races.left + races.right)))
    # Incumbents are known only from an earlier race on the same map.
    races = races[(races.year > 1976) & (races.year % 10 != 2)]
    pairs = races.merge(
        races.assign(year=races.year + years), on=["state", "district", "year"], suffixes=("", "_before")
    )
    pairs = pairs[(pairs.year - 2) // 10 == (pairs.year - years - 2) // 10]
    change = pairs.probit - pairs.probit_before
    return pairs.assign(change=change - change.groupby(pairs.year).transform("mean"))


def incumbency(pairs):
    """One election's advantage, by the regression of Gelman and King (1990)."""
    design = pairs[["incumbent", "incumbent_before", "probit_before"]].assign(constant=1)
    return np.linalg.lstsq(design, pairs.probit)[0][0]


def estimates(data):
    """Each prior's centre by moments, under its name in `priors`."""
    races = house_races(data)
    pairs, later = changes(races, 2), changes(races, 4)
    gained = pairs.incumbent - pairs.incumbent_before
    advantage = (gained * pairs.change).sum() / (gained**2).sum()
    rest = pairs.change - advantage * gained
    # The mean product of two different districts' changes in one state and year.
    state = (
        pd.DataFrame({"sum": rest, "squares": rest**2, "size": 1}).groupby([pairs.state, pairs.year]).sum()
    )
    shared = (state["sum"] ** 2 - state.squares).sum() / (state["size"] * (state["size"] - 1)).sum()
    # A change has variance 2 passing² + 2 personal² (1 − kept), where a seat keeps ρ over two years, ρ² over
    # four, and nothing when it falls open.
    held = rest[(pairs.incumbent != 0) & (gained == 0)].var()
    held_longer = later.change[(later.incumbent != 0) & (later.incumbent == later.incumbent_before)].var()
    fell_open = rest[pairs.incumbent == 0].var()
    persistence = 1 - (held_longer - held) / (fell_open - held)
    personal_variance = (fell_open - held) / (2 * persistence)
    returning = pairs[(pairs.incumbent != 0) & (gained == 0)]
    standardised = returning.change / returning.groupby("year").change.transform("std")
    stays = (pairs.incumbent != 0).mean()
    margin = curve_fit(lambda probit, unit: stays * np.tanh(probit / unit), pairs.probit, pairs.incumbent)[0]
    totals = races.groupby("year")[["left", "right"]].sum()
    national_swing = (totals.left / totals.sum(axis=1)).diff()
    mean_swing = (
        (pairs.left / (pairs.left + pairs.right) - ndtr(pairs.probit_before)).groupby(pairs.year).mean()
    )
    return {
        "RUNS_AGAIN": stays,
        "TELLING_MARGIN": margin[0],
        "INCUMBENCY": advantage,
        "INCUMBENCY_STEP_SD": pairs.groupby("year").apply(incumbency).std(),
        "PERSISTENCE": persistence,
        "PERSONAL_SD": np.sqrt(personal_variance),
        "TRANSIENT_SD": np.sqrt((fell_open - shared) / 2 - personal_variance),
        "STATE_SWING_SD": np.sqrt(shared),
        "NATIONAL_SWING_SD": national_swing.std(),
        "MEAN_SEAT_SD": (mean_swing - national_swing).std(),
        "DEGREES": round(student_t.fit(standardised)[0]),
    }
