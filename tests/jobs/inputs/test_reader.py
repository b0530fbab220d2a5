import bz2
import gzip
import hashlib
import io
import lzma
import zipfile
from datetime import date
from types import SimpleNamespace

import fsspec
import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from electorate.cluster.errors import InputError
from electorate.jobs.inputs import limits
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.saving import Destination
from electorate.jobs.inputs.shapes import read_shapes
from electorate.jobs.inputs.source import Source

COLUMNS = [
    Column("precinct"),
    Column("name"),
    Column("votes", "number", minimum=0),
    Column("score", "number"),
]
CLEAN = "precinct,name,votes,score\n001,Peña,1234,-0.5\n002,Bo Li,7,1.25\n010,Cy,56,3\n"
EXPECTED = {
    "precinct": ["001", "002", "010"],
    "name": ["Peña", "Bo Li", "Cy"],
    "votes": [1234, 7, 56],
    "score": [-0.5, 1.25, 3],
}


def zipped(**files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def values(frame):
    return frame.drop(columns=[FILE, ROW]).to_dict("list")


@pytest.fixture
def read(inputs, write):
    return lambda content, wanted=COLUMNS, **keys: inputs.table(Source(path=write(content), **keys), wanted)


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234", '"1,234"'),
    "thousands spaces": CLEAN.replace("1234", "1\u202f234"),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "bare cr": CLEAN.replace("\n", "\r"),
    "mixed ends": CLEAN.replace("\n", "\r", 2),
    "no last end": CLEAN.strip(),
    "decomposed": CLEAN.replace("ñ", "n\u0303"),
    "header case": CLEAN.replace("precinct,name,votes", " Precinct ,NAME,Votes "),
    "empty rows": CLEAN.replace("\n0", "\n\n,,,\n  \n0") + "\n\n",
    "title": "Votes by precinct, 2010\n\n" + CLEAN,
    "padded title": "Votes,,,\nExported:,today,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces after": CLEAN.replace(",", ", ").replace("Bo Li", '"Bo Li"'),
    "trailing separator": CLEAN.replace("\n", ",\n").replace("score,", "score"),
    "row names": '"precinct" "name" "votes" "score"\n"1" "001" "Peña" 1234 -0.5\n'
    '"2" "002" "Bo Li"  7 1.25\n"3" "010" "Cy" 56 3\n',
    "minus sign": CLEAN.replace("-", "−"),
    "brackets": CLEAN.replace("-0.5", "(0.5)"),
    "percent": CLEAN.replace("1.25", "1.25 %"),
    "joined files": CLEAN.replace("010", "precinct,name,votes,score\n010"),
    "total and note": CLEAN + "Total,,1297,3.75\n\nSource: the county clerk\n",
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(inner=CLEAN),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, way):
    assert values(read(SAVED[way])) == EXPECTED


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_alike_in_batches(inputs, write, way):
    assert values(pd.concat(inputs.batches(Source(path=write(SAVED[way])), COLUMNS))) == EXPECTED


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: gzip.compress(zipped(inner=content))])
def test_a_packed_parquet_file(inputs, write, pack):
    source = Source(path=write(pack(pd.DataFrame(EXPECTED).to_parquet())))
    assert values(inputs.table(source, COLUMNS)) == EXPECTED
    assert values(pd.concat(inputs.batches(source, COLUMNS))) == EXPECTED


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "dta", "sav"])
def test_binary_formats(inputs, tmp_path, kind):
    frame, path = pd.DataFrame(EXPECTED), tmp_path / f"table.{kind}"
    if kind == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
            frame.to_excel(book, sheet_name="Votes", startrow=2, startcol=1, index=False)
    elif kind == "parquet":
        frame.set_index("precinct").to_parquet(path)
    else:
        import pyreadstat

        getattr(pyreadstat, f"write_{kind}")(frame, str(path))
    table = inputs.table(Source(path=path), COLUMNS)
    assert values(table) == EXPECTED
    assert table[ROW].tolist() == ([4, 5, 6] if kind == "xlsx" else [2, 3, 4])


def test_value_labels_are_read_on_request(inputs, tmp_path):
    import pyreadstat

    path = str(tmp_path / "survey.sav")
    pyreadstat.write_sav(
        pd.DataFrame({"vote": [1, 2]}), path, variable_value_labels={"vote": {1: "D", 2: "R"}}
    )
    assert values(inputs.table(Source(path=path), [], others=True)) == {"vote": [1, 2]}
    assert values(inputs.table(Source(path=path, labels=True), [], others=True)) == {"vote": ["D", "R"]}


@pytest.mark.parametrize("encoding", ["cp1250", "windows_1250"])
@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_a_named_encoding_in_a_stata_or_spss_file(read, tmp_path, kind, encoding):
    import pyreadstat

    keys = {"version": 12} if kind == "dta" else {}
    getattr(pyreadstat, f"write_{kind}")(pd.DataFrame({"name": ["Lodz"]}), str(tmp_path / "plain"), **keys)
    content = (tmp_path / "plain").read_bytes().replace(b"Lodz", "Łódź".encode("cp1250"))
    assert read(content, [Column("name")], encoding=encoding)["name"][0] == "Łódź"


@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz", "table.parquet"])
def test_ids_that_prepare_guards_are_read_back_as_they_were(inputs, tmp_path, name):
    ids = ["=1+1", "-A", "@home", "＋x", "-5", "'=1+1", "''-A", "'-5", "'s Gravenhage", "'"]
    table = pd.DataFrame({"id": ids, "votes": 1})
    Destination(str(tmp_path / name)).write(SimpleNamespace(precincts=table, excluded=table))
    assert inputs.table(Source(path=name), [Column("id")])["id"].tolist() == ids
    assert inputs.table(Source(path=name, where={"id": "-A"}), [Column("id")])[ROW].tolist() == [3]


def test_a_frame_of_any_types_and_index(inputs):
    frame = pd.DataFrame(
        {
            "id": [360010001000.0, 2.0],
            "flag": [True, False],
            "count": pd.array([1, None], "Int64"),
            "kind": pd.Categorical(["a", None]),
            "mixed": [1, "x"],
            "day": pd.to_datetime(["2010-03-04 23:00", "2010-05-06 01:00"]).tz_localize("America/New_York"),
            7: [1.234, 5.0],
        },
        index=pd.Index(["b", "b"], name="county"),
    )
    table = inputs.table(Source(path=frame), [Column("id"), Column("day", "date")], others=True)
    assert values(table.fillna({"count": -1, "kind": "?"})) == {
        "id": ["360010001000", "2"],
        "day": [pd.Timestamp("2010-03-04"), pd.Timestamp("2010-05-06")],
        "flag": [1, 0],
        "count": [1, -1],
        "kind": ["a", "?"],
        "mixed": ["1", "x"],
        "7": [1.234, 5],
        "county": ["b", "b"],
    }


def test_floats_survive_exactly(read, inputs):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=500) * 10.0 ** random.integers(-30, 30, 500)})
    columns = [Column("x", "number")]
    assert read(frame.to_csv(), columns)["x"].tolist() == frame["x"].tolist()
    assert inputs.table(Source(path=frame), columns)["x"].tolist() == frame["x"].tolist()


def test_rows_are_numbered_as_in_a_spreadsheet(read, inputs):
    table = read('Title\n\nprecinct,name,votes,score\n1,"two\nlines",1,1\n\n2,b,2,2\nA note\n')
    assert table[ROW].tolist() == [4, 6]
    assert inputs.audit.excluded().to_numpy().tolist() == [["table.csv", 7, "a note below the table"]]


def test_all_problems_of_a_table_come_together(read):
    with pytest.raises(InputError) as raised:
        read("precinct,votes,score\n1,n/a ballots,inf\n,-2,NA\n3,lots,1\n")
    assert str(raised.value).splitlines()[1:] == [
        "table.csv, row 3: precinct is empty. Fill it in.",
        'table.csv, row 2: votes is "n/a ballots". Give a number. (1 more row too: 4.)',
        'table.csv, row 3: votes is "-2". That is below 0. Correct it.',
        'table.csv, row 2: score is "inf". Give a finite number.',
        'table.csv, row 3: score is "NA". Fill it in. To skip such rows, set accept = ["malformed"].',
    ]
    assert 'no column "name"' in str(raised.value).splitlines()[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (CLEAN.splitlines()[0], "no rows below the header"),
        (CLEAN.replace("1234", "1,234"), "row 2: there are 5 fields, but the header has 4"),
        (CLEAN.replace("1.25", '"1.25'), "row 3: a quote opens here"),
        (CLEAN.replace("score", "votes"), "columns 3 and 4 are both"),
        (CLEAN.replace("1.25", '"1,25"').replace(",3", ",3.5"), 'row 3: score is "1,25". The decimal mark'),
        ("<!DOCTYPE html><html>", "this is not a table"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cannot be unpacked"),
        (b"PAR1 cut short", "Parquet file cannot be read"),
        (zipped(a=CLEAN, b=CLEAN), "Choose one with sheet"),
        (CLEAN.encode("utf-16-le"), "name its encoding"),
    ],
)
def test_a_bad_file_gets_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_short_row_is_refused_unless_accepted(read):
    columns = [Column("a", "number"), Column("c", "number", blanks=True)]
    with pytest.raises(InputError, match=r'row 3: there are fewer fields.*accept = \["short"\]'):
        read("a,b,c\n1,2,3\n4,6\n", columns)
    assert read("a,b,c\n1,2,3\n4,6\n", columns, accept=["short"])["c"].isna().tolist() == [False, True]


def test_a_header_that_ends_in_a_separator_makes_no_row_short(read):
    assert values(read(CLEAN.replace("score", "score,"))) == EXPECTED


def test_a_row_with_only_unread_cells_is_not_taken_for_empty(read):
    with pytest.raises(InputError, match="row 3: votes is empty"):
        read("a,b,votes\nx,y,1\nx,y,\nx,y,2\n", [Column("votes", "number")])


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [("a;votes\nx;1,234\ny;5\n", 1234, 1.234), ("a,votes\nx,1.234\ny,5\n", 1.234, 1234)],
)
def test_an_ambiguous_number_names_the_setting(read, content, point, comma):
    columns = [Column("votes", "number", minimum=0)]
    with pytest.raises(InputError, match=r"row 2: votes is .1.234.*Set decimal"):
        read(content, columns)
    assert read(content, columns, decimal=".")["votes"][0] == point
    assert read(content, columns, decimal=",")["votes"][0] == comma


def test_a_percent_sign_in_a_column_of_fractions(read):
    assert read("x\n45%\n0.5\n", [Column("x", "number", share=True)])["x"].tolist() == [0.45, 0.5]


@pytest.mark.parametrize(
    "text",
    [
        "2010-11-23", "2010/11/23", "11/23/10", "23.11.2010", "23 Nov 2010", "23-Nov-10", "20101123", "40505",
        "Tuesday November 23rd 2010", "2010-11-23T23:30:00-05:00", "11/23/2010 5:05 PM",
    ],
)  # fmt: skip
def test_date_spellings(read, text):
    assert read(f"day,x\n{text},1\n", [Column("day", "date")])["day"].tolist() == [pd.Timestamp("2010-11-23")]


def test_an_ambiguous_date_is_settled_by_another_or_by_the_setting(read):
    content, start, end = "start,end\n03/04/10,13/04/10\n", Column("start", "date"), Column("end", "date")
    assert read(content, [start, end])["start"][0] == pd.Timestamp("2010-04-03")
    assert read(content, [start], dates="month-first")["start"][0] == pd.Timestamp("2010-03-04")
    with pytest.raises(InputError, match='Set dates = "month-first"'):
        read(content, [start])


RACES = """id,year,office,ward,name,special,day
a,2010,Mayor,01,Ann,FALSE,11/2/2010
b,2010.0, MAYOR ,99,Write-in,TRUE,11/23/2010
c,2012,Sheriff,2,WRITE IN,FALSE,11/6/2012
d,2014,Judge,,Bo,FALSE,11/4/2014
"""


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({"year": 2010}, "ab"),
        ({"Year": "2010"}, "ab"),
        ({"office": ["mayor", "judge"], "ward": {"not": 99}}, "ad"),
        ({"ward": ""}, "d"),
        ({"ward": 1}, "a"),
        ({"year": {"min": 2011, "max": 2012}}, "c"),
        ({"name": {"not": {"contains": "write"}}}, "ad"),
        ({"name": {"matches": "^write.in$"}}, "bc"),
        ({"special": True}, "b"),
        ({"day": {"min": date(2010, 11, 3), "max": date(2013, 1, 1)}}, "bc"),
        ([{"year": 2014}, {"office": "mayor", "special": False}], "ad"),
    ],
)
def test_where(read, where, ids):
    assert "".join(read(RACES, [Column("id")], where=where)["id"]) == ids


def test_a_where_on_dates_is_refused_only_if_they_are_ambiguous(inputs, write):
    def later(path, **keys):
        source = Source(path=path, where={"day": {"min": date(2010, 3, 20)}}, **keys)
        return inputs.table(source, [Column("id")])["id"].tolist()

    assert later(write("id,day\na,2010-03-04\nb,2010-04-03\n", "clear.csv")) == ["b"]
    unclear = write("id,day\na,03/04/2010\nb,04/03/2010\n")
    assert later(unclear, dates="day-first") == ["a"]
    with pytest.raises(InputError, match="the month or the day could come first"):
        later(unclear)


def test_constants_are_columns_of_any_kind(read):
    content = CLEAN.replace("010", ",,,\nprecinct,name,votes,score\n010")
    columns = [*COLUMNS, Column("share", "number", minimum=0), Column("year"), Column("day", "date")]
    table = read(content, columns, constants={"share": 1.234, "year": 2018, "day": date(2018, 11, 6)})
    added = {"share": [1.234] * 3, "year": ["2018"] * 3, "day": [pd.Timestamp("2018-11-06")] * 3}
    assert values(table) == EXPECTED | added


def test_a_constant_for_each_file(inputs, write):
    paths = [write(CLEAN, name) for name in ("2018/2016_a.csv", "2018/2018_B.csv", "2020/c.csv")]
    columns, years = [Column("precinct"), Column("year", "number")], {"2016*": 2016, "2018_b*": 2018}
    source = Source(path=paths, constants={"year": years | {"2020/*": 2020}}, where={"year": {"min": 2018}})
    assert inputs.table(source, columns)["year"].tolist() == [2018] * 3 + [2020] * 3
    with pytest.raises(InputError, match=r"(?s)2018_B.csv: .* several values.*c.csv: .* no value"):
        inputs.table(Source(path=paths, constants={"year": years | {"*_b.csv": 1}}), columns)


@pytest.mark.parametrize(
    ("constants", "message"),
    [
        ({"id": "a"}, 'so does the column "precinct"'),
        ({"yeer": 2018}, 'gives "yeer", which this input does not have. Did you mean "year"'),
        ({"year": "soon"}, 'year is "soon". Give a number'),
    ],
)
def test_a_wrong_constant(read, constants, message):
    columns = [Column("id", aliases=("precinct",)), Column("name"), Column("year", "number", required=False)]
    with pytest.raises(InputError, match=message):
        read(CLEAN, columns, constants=constants)


@pytest.mark.parametrize("step", [1, -1])
def test_ids_that_recur_across_the_blocks_of_a_long_file(inputs, write, step):
    ids = [f"{number // 3:040}" for number in range(60_000)][::step]
    source, columns = Source(path=write("\n".join(["id", *ids]))), [Column("id")]
    assert inputs.table(source, columns)["id"].tolist() == ids
    assert inputs.table(source, columns, categorical=True)["id"].tolist() == ids


def test_a_column_of_numbers_in_one_file_and_text_in_another(inputs, write):
    source = Source(path=[write("a,b\n1,2\n", "one.csv"), write("a,b\nx,3\n", "two.csv")])
    assert values(inputs.table(source, [], others=True)) == {"a": ["1", "x"], "b": [2, 3]}


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Łódź", "cp1250"), ("Łódź", "utf-16-le"), ("東京", "shift_jis"), ("Peña", "latin-1")],
)
def test_a_named_encoding(read, name, encoding):
    assert read(CLEAN.replace("Peña", name).encode(encoding), encoding=encoding)["name"][0] == name


def test_a_where_that_matches_nothing_shows_what_there_is(read):
    with pytest.raises(InputError, match=r'no row passes `where`.*"2012", "2014"'):
        read(RACES, [Column("id")], where={"year": 2011})
    with pytest.raises(InputError, match='Did you mean "year"'):
        read(RACES, [Column("id")], where={"yeer": 2010})


@pytest.mark.parametrize("wanted", [{"over": 1}, {"min": "a"}, {"matches": "("}, [], None])
def test_a_senseless_where_is_a_fault_of_the_plan(wanted):
    with pytest.raises(ValidationError):
        Source(path="a.csv", where={"x": wanted})


def test_columns_map_headers_and_join_ids(read):
    content = "county,district,n\nKent,01,5\n"
    columns = [Column("precinct"), Column("district", required=False)]
    assert values(read(content, columns, columns={"precinct": "District"})) == {"precinct": ["01"]}
    assert read(content, columns, columns={"precinct": "county + district"})["precinct"][0] == "Kent:01"
    with pytest.raises(InputError, match='Did you mean "district"'):
        read(content, columns, columns={"precinct": "n", "distrct": "county"})


def test_lists_globs_and_hashes(write, tmp_path):
    write(CLEAN, "in [1]/b.csv")
    write(CLEAN.replace(",", ";"), "in [1]/a.csv")
    write("junk", "in [1]/.hidden.csv")
    inputs = Inputs(str(tmp_path / "in [1]"))
    source = Source(path=["*.csv", tmp_path / "in [1]" / "b.csv"])
    assert inputs.files.hashes([source])["b.csv"] == hashlib.sha256(CLEAN.encode()).hexdigest()
    write("changed after hashing", "in [1]/b.csv")
    assert inputs.table(source, COLUMNS)[FILE].tolist() == ["a.csv"] * 3 + ["b.csv"] * 3


def test_hashing_does_not_parse(inputs, write):
    assert list(inputs.files.hashes([Source(path=write(b"PAR1 cut short"))])) == ["table.csv"]


def test_a_url_is_a_data_folder():
    fsspec.filesystem("memory").pipe("/reader/sub/a.csv", CLEAN.encode())
    table = Inputs("memory://reader").table(Source(path="sub/*.csv"), COLUMNS)
    assert values(table) == EXPECTED
    assert table[FILE][0] == "sub/a.csv"


@pytest.mark.parametrize(
    ("path", "message"), [("x.csv", "no such file"), ("*.x", "no file"), (".", "folder")]
)
def test_a_wrong_path(inputs, path, message):
    with pytest.raises(InputError, match=message):
        inputs.table(Source(path=path), COLUMNS)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lambda content: zipped(a=content)])
def test_a_file_that_expands_hugely_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED_BYTES", 2**20)
    with pytest.raises(InputError, match="expands to over 250 times"):
        read(pack(b"0" * 2**22))


def test_a_file_over_the_limit_is_refused_unread(inputs, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 8 GiB"):
        inputs.table(Source(path="huge.csv"), COLUMNS)


def test_a_stray_cell_in_a_workbooks_corner_is_refused(inputs, tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "corner.xlsx")
    with pytest.raises(InputError, match="1,048,576 rows by 16,384 columns"):
        inputs.table(Source(path="corner.xlsx"), COLUMNS)


def test_excluded_is_storable_and_ordered(inputs):
    first = pd.DataFrame({FILE: "b", ROW: [3, 2], "x": [1.5, 2.0], "fit": True, "reason": "mine"})
    second = pd.DataFrame({FILE: "a", ROW: [9], "x": ["text"], "day": pd.to_datetime(["2010-01-01"])})
    for frame in (first, second):
        inputs.audit.exclude(frame, frame[ROW] > 0, "why")
    stored = pd.read_parquet(io.BytesIO(inputs.audit.excluded().to_parquet()))
    assert stored[[FILE, ROW, "reason", "x"]].to_numpy().tolist() == [
        ["a", 9, "why", "text"],
        ["b", 2, "why", "2"],
        ["b", 3, "why", "1.5"],
    ]
    assert "fit" not in stored


@pytest.mark.parametrize("name", ["a.geojson", "a.shp", "a.gpkg", "a.shp.zip"])
def test_shapes_come_in_longitude_and_latitude(inputs, tmp_path, name):
    import geopandas
    import shapely

    squares = [shapely.box(-75, 40, -74, 41), shapely.box(-74, 40, -73, 41)]
    geopandas.GeoDataFrame({"ID": ["01", "02"]}, geometry=squares, crs=4326).to_crs(3857).to_file(
        tmp_path / name
    )
    source = Source(path=name, columns={"district": "id"}, where={"id": "02"})
    shapes = read_shapes(inputs, source, "district")
    assert shapes["district"].tolist() == ["02"]
    assert shapely.from_wkb(shapes["geometry"][0]).bounds == pytest.approx((-74, 40, -73, 41))
    assert ({"a.dbf", "a.prj"} <= inputs.files.hashes([source]).keys()) == (name == "a.shp")


def test_a_feature_without_a_shape_is_reported(inputs):
    import shapely

    frame = pd.DataFrame({"id": ["a", "b"], "geometry": [shapely.box(1, 2, 3, 4).wkb, None]})
    assert read_shapes(inputs, Source(path=frame), "id")["id"].tolist() == ["a"]
    assert "row 2: there is no readable shape" in inputs.audit.warnings[0]
    with pytest.raises(InputError, match="no readable shape"):
        read_shapes(inputs, Source(path=frame, where={"id": "b"}), "id")


def test_every_real_table_reads_as_pandas_reads_it(real_data):
    inputs = Inputs(str(real_data))
    names = ["demographics/eiPack_senc.tab", "demographics/eco_reg.txt", "panel/voter_panel_weber.csv"]
    for name in [*names, "ideology/cd_112_TW_ideology_estimates_v2.csv"]:
        separator = "," if name.endswith("csv") else " "
        known = pd.read_csv(real_data / name, sep=separator, na_values=" ").dropna(how="all")
        table = inputs.table(Source(path=name), [], others=True).drop(columns=[FILE, ROW])
        pd.testing.assert_frame_equal(
            table, known.reset_index(drop=True), check_dtype=False, check_exact=True
        )


def test_a_mapping_written_backwards_gets_one_line_that_turns_it_round(inputs, write):
    source = Source(path=write("Ward,Total\na,1\n"), columns={"Ward": "precinct", "Total": "votes"})
    with pytest.raises(InputError, match=r'^[^\n]*swapped[^\n]*{ precinct = "Ward", votes = "Total" }\.$'):
        inputs.table(source, [Column("precinct"), Column("votes", "number")])
