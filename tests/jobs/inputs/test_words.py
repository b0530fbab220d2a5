import pytest

from electorate.jobs.inputs.returns.names import Likeness, likeness, parse_name
from electorate.jobs.inputs.returns.vocabulary import district_of, is_pseudo_candidate, office_of, resembles


def grade(listed, known, ticket=False):
    return likeness(parse_name(listed), parse_name(known), ticket)


@pytest.mark.parametrize(
    ("listed", "known"),
    [
        ("Louie Gohmert", "GOHMERT, LOUIS B. MR. JR."),
        ("Thomas W. Reed, II", "REED, TOM"),
        ("Raphael Warnock (I) (Dem)", "warnock, raphael g"),
        ("REP Jeb Hensarling", "HENSARLING, THOMAS JEB"),
        ("Quico Canseco", "CANSECO, FRANCISCO 'QUICO'"),
        ("Sheila Jackson Lee", "LEE, SHEILA JACKSON"),
        ("Rubén Hinojosa", "HINOJOSA, RUBEN E"),
        ("Monica De La Cruz", "DELACRUZ, MONICA"),
        ("Beto O’Rourke", "O'ROURKE, ROBERT (BETO)"),
        ("Mike Conaway", "CONAWAY, K MICHAEL"),
        ("Duensing Raymond James", "DUENSING, RAYMOND JAMES"),
        ("Joseph R. Biden / Kamala Harris", "BIDEN, JOE"),
        ("G. K. Butterfield", "BUTTERFIELD, GEORGE"),
        ("GOHMERT", "Louie Gohmert"),
    ],
)
def test_one_person(listed, known):
    assert grade(listed, known) > Likeness.DOUBTFUL


@pytest.mark.parametrize(
    ("listed", "known"),
    [
        ("Henry Cuellar", "CUELLAR, ROBERTO ENRIQUE"),
        ("Joan Smith", "John Smith"),
        ("Paula Smith", "Paul Smith"),
        ("John A. Smith", "John B. Smith"),
        ("John Lee Smith", "Robert Lee Smith"),
        ("Donald Payne Jr.", "PAYNE, DONALD SR"),
        ("Rick Larsen", "Rick Larson"),
        ("Jaime Herrera Beutler", "HERRERA, JAIME"),
    ],
)
def test_perhaps_one_person(listed, known):
    assert grade(listed, known) is Likeness.DOUBTFUL


def test_different_people_and_tickets():
    assert grade("Scott Perry", "SCOTT, GEORGE") is grade("George Scott", "PERRY, SCOTT") is Likeness.NONE
    assert grade("Donald J. Trump Michael R. Pence", "TRUMP, DONALD", ticket=True) > Likeness.DOUBTFUL


@pytest.mark.parametrize(
    ("text", "name", "district"),
    [
        ("US HOUSE", "us house", ""),
        ("United States Representative, District No. 36", "us house", "36"),
        ("Representative in Congress 3rd District", "us house", "3"),
        ("REPRESENTATIVE IN THE 116TH CONGRESS - SECOND CONGRESSIONAL DISTRICT", "us house", "2"),
        ("US House of Representatives Dist 07 (Vote for 1)", "us house", "7"),
        ("12th Congressional District", "us house", "12"),
        ("U.S. Rep 4", "us house", "4"),
        ("U.S. Representative At-Large", "us house", "0"),
        ("State Representative, District No. 18", "state house", "18"),
        ("United States Senator", "us senate", ""),
        ("President and Vice President of the United States", "president", ""),
        ("Lieutenant Governor", "lieutenant governor", ""),
        ("Justice, Place No. 7", "justice place no 7", ""),
        ("Regent, 3rd Congressional District", "regent", "3"),
    ],
)
def test_offices(text, name, district):
    assert office_of(text) == (name, district)


def test_lookalike_offices():
    assert resembles("U.S. Senate (Unexpired Term)", "us senate")
    assert not resembles("Lieutenant Governor", "governor")
    assert not resembles("State Senate", "us senate")


def test_districts():
    assert {
        district_of(text) for text in ("3", "003", "3.0", "TX03", "TX-3", "CD 3", "3rd", "District 3")
    } == {"3"}
    assert [district_of(text) for text in ("000", "AL", "STATEWIDE", "12a")] == ["0", "0", "", "12A"]


def test_pseudo_candidates():
    assert all(map(is_pseudo_candidate, ["Blanks", "OVERVOTES", "Write-ins", "None Of These Candidates", ""]))
    assert not any(map(is_pseudo_candidate, ["Art Blank", "Jo Overton", "Write-in: Al Poe"]))


def test_a_district_that_a_spreadsheet_wrote_with_an_exponent():
    assert [district_of(text) for text in ("2E+00", "1.2E+01", "2E")] == ["2", "12", "2E"]
