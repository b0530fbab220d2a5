"""Any input gives a result or one of our own errors. FUZZ_EXAMPLES runs more than the usual few."""

import gzip
import io
import os
from contextlib import suppress

import fsspec
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from electorate.cluster.errors import ElectorateError
from electorate.jobs.inputs.columns import Column
from electorate.jobs.inputs.prepare import prepare
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.precincts import PrecinctSource, read_precincts
from electorate.jobs.inputs.source import Source

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
fuzz = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 50)))

ODD = [
    "",
    " ",
    "NA",
    "*",
    "0",
    "-1",
    "1e308",
    "1,234",
    "1.234",
    "5%",
    "٣",
    "Total",
    "03/04/10",
    '"',
    "\n",
    "\0",
]
odd_cells = st.sampled_from(ODD) | st.text(max_size=4)
COLUMNS = [Column("a"), Column("b", "number", blanks=True), Column("c", "date", required=False, blanks=True)]

LONG = """year,state_po,county,precinct,office,district,candidate,party,mode,votes,absentee
2010,TX,K,a,U.S. House,1,Ann Lee,DEM,TOTAL,10,1
2010,TX,K,a,U.S. House,1,Bob Ray,REP,TOTAL,20,2
2010,TX,K,a,U.S. House,1,Bob Ray,REP,MAIL,5,2
2010,TX,K,b,U.S. House,2,Cy Fox,,MAIL,30,3
2010,TX,K,b,U.S. House,2,Cy Fox,,MAIL,3,3
2010,TX,K,b,U.S. House,2,Di Oak,REP,MAIL,40,4"""
WIDE = "county,precinct,g2010_USH_dv,g2010_USH_rv\nK,a,1,2\nK,b,3,4\nK,c,5,6"
BY_CANDIDATE = "precinct,Ann Lee,Bob Ray,Cy Fox,Di Oak,Total\na,1,2,,,3\nb,0,0,3,4,7\nc,5,6,7,8,26"
CANDIDATES = "candidate,position,district,party,cycle\nAnn Lee,-1,1,D,2010\nRobert Ray,1,1,R,2010\n"
CANDIDATES += "Cy Fox,-2,2,D,2010\nDi Oak,2,2,R,2010"
CROSSWALK = "precinct,district,share\na,1,1\nb,2,1\nc,1,0.5\nc,2,0.5"
PRECINCTS = "precinct,district,left_votes,right_votes,left_position,right_position\na,1,1,2,-1,1\n"
PRECINCTS += "b,2,3,4,-2,2\nc,1,5,6,-1,1\nc,2,7,8,2,-2"


def saved(content, name="table"):
    fsspec.filesystem("memory").pipe(f"/fuzz/{name}", content)
    return f"memory://fuzz/{name}"


@st.composite
def spoilt(draw, clean, most=4):
    """A table with a few cells, rows or columns changed."""
    header, *rows = [line.split(",") for line in clean.splitlines()]
    for _ in range(draw(st.integers(0, most))):
        row, other = draw(st.sampled_from(rows)), draw(st.sampled_from(rows))
        column = draw(st.integers(0, len(header) - 1))
        change = draw(st.sampled_from(["cell", "cell", "borrow", "column", "repeat", "drop", "rename"]))
        if change in ("cell", "borrow"):
            row[column] = draw(odd_cells) if change == "cell" else other[column]
        elif change == "column":
            cell = draw(odd_cells)
            for each in rows:
                each[column] = cell
        elif change == "repeat":
            rows.append(list(row))
        elif change == "drop" and len(rows) > 1:
            rows.remove(row)
        elif change == "rename":
            header[column] = draw(odd_cells)
    return pd.DataFrame(rows, columns=header)


@st.composite
def files(draw):
    frame = draw(spoilt("a,b,c,d\nx,1,2010-01-02,u\ny,2.5,2010-01-03,v\nz,3,,w"))
    kind = draw(st.sampled_from(["text", "text", "text", "gzip", "parquet"]))
    if kind == "parquet" and frame.columns.is_unique:
        content = frame.to_parquet()
    else:
        separator, end = draw(st.sampled_from(",;\t ")), draw(st.sampled_from(["\n", "\r", "\r\n"]))
        text = end.join(map(separator.join, [frame.columns, *frame.to_numpy()]))
        content = text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])), "replace")
        content = gzip.compress(content, mtime=0) if kind == "gzip" else content
    start = draw(st.integers(0, len(content)))
    return (
        content[:start]
        + draw(st.binary(max_size=2))
        + content[start + draw(st.sampled_from([0, 0, 1, 999])) :]
    )


@fuzz
@given(files() | st.binary(max_size=30), st.sampled_from([{}, {"a": {"not": 1}}]), st.booleans())
def test_the_reader(content, where, others):
    inputs = Inputs()
    with suppress(ElectorateError):
        table = inputs.table(Source(path=saved(content), where=where), COLUMNS, others=others)
        assert table["a"].notna().all()
        assert table["source_row"].is_monotonic_increasing
        inputs.audit.exclude(table, table["a"] != "", "why")
        assert len(pd.read_parquet(io.BytesIO(inputs.audit.excluded().to_parquet()))) >= len(table) > 0


@fuzz
@given(
    spoilt(LONG) | spoilt(WIDE) | spoilt(BY_CANDIDATE),
    spoilt(CANDIDATES, 2),
    st.none() | spoilt(CROSSWALK, 2),
    st.sampled_from(["refuse", "sum", "exclude"]),
)
def test_prepare_accounts_for_every_vote(returns, candidates, districts, repeats):
    with suppress(ElectorateError):
        result = prepare(
            returns, office="U.S. House", candidates=candidates, districts=districts, repeats=repeats
        )
        assert result.votes_in == pytest.approx(result.votes_used + result.votes_excluded)
        assert not result.precincts.duplicated(["precinct", "district"]).any()
        assert (result.precincts["left_position"] < result.precincts["right_position"]).all()


@fuzz
@given(spoilt(LONG) | spoilt(WIDE) | spoilt(BY_CANDIDATE) | spoilt(PRECINCTS), st.none() | spoilt(LONG, 2))
def test_prepare_with_no_options(returns, totals):
    with suppress(ElectorateError):
        result = prepare(returns, totals=totals)
        assert result.votes_in == pytest.approx(result.votes_used + result.votes_excluded)
        race = result.precincts.filter(regex="year|office|district|position")
        assert not race.assign(precinct=result.precincts["precinct"]).duplicated().any()


@fuzz
@given(spoilt(PRECINCTS), st.none() | spoilt(CROSSWALK, 2))
def test_precincts(table, crosswalk):
    with suppress(ElectorateError):
        districts = None if crosswalk is None else Source(path=crosswalk)
        read = read_precincts(Inputs(), PrecinctSource(path=table), districts)
        assert read.notna().all(axis=None)
        assert not read.duplicated(["precinct", "district"]).any()
