import pytest

from electorate.jobs.inputs.returns.vocabulary import office_title, state_title


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("STATE HOUSE", "State House"),
        ("Representative in Congress", "U.S. House"),
        ("SECRETARY OF STATE", "Secretary of State"),
        ("STATE'S ATTORNEY, 2ND CIRCUIT", "State's Attorney, 2nd Circuit"),
        ("DeKalb CEO", "DeKalb CEO"),
        ("senate", "Senate"),
    ],
)
def test_offices_are_written_as_names(text, title):
    assert office_title(text) == title


def test_states_are_named():
    assert list(map(state_title, ["NY", "DC", "Ontario", ""])) == [
        "New York",
        "District of Columbia",
        "Ontario",
        "",
    ]
