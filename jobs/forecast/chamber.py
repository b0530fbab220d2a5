"""Which seats a forecast counts, and the words that say so."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import counted
from electorate.jobs.forecast.settings import Settings

_MANY_SEATS = 50


@dataclass(frozen=True)
class Chamber:
    """The forecast's districts and the user's safe seats. `size` may be unknown."""

    districts: int
    safe_left: int
    safe_right: int
    size: int | None

    @classmethod
    def of(cls, settings: Settings, districts: int, usual_size: int | None = None) -> "Chamber":
        left, right = settings.safe_seats.left, settings.safe_seats.right
        total = districts + left + right
        if settings.chamber_seats and total > settings.chamber_seats:
            raise InputError(
                f"next has {counted(districts, 'district')} and safe_seats adds {left + right:,}, which is "
                f"more than chamber_seats ({settings.chamber_seats:,}). Leave the districts of next out of "
                "safe_seats."
            )
        usual = max(usual_size, total) if usual_size else total if left + right else None
        return cls(districts, left, right, settings.chamber_seats or usual)

    @property
    def counted(self) -> int:
        return self.districts + self.safe_left + self.safe_right


def scope(summary: "pd.Series[Any]") -> str:
    """What a number of seats is out of, for every statement of one. Older results have only `districts`."""
    districts, size = int(summary["districts"]), summary.get("chamber_seats", float("nan"))
    total = int(summary.get("counted_seats", districts))
    if pd.isna(size):
        return f"the {counted(districts, 'district')} forecast, which may not be the whole chamber"
    given = f", {total - districts:,} of them given as safe" if total > districts else ""
    if total < size:
        return f"the {counted(total, 'seat')} counted{given}, in a chamber of {size:,.0f}"
    return f"all {counted(total, 'seat')}{given}"


def is_whole(summary: "pd.Series[Any]") -> bool:
    return bool(
        pd.notna(summary.get("chamber_seats")) and summary["counted_seats"] == summary["chamber_seats"]
    )


def seats_text(expected: float, summary: "pd.Series[Any]") -> str:
    """Tenths of a seat matter only among few seats."""
    return format(expected, ".1f" if summary["districts"] < _MANY_SEATS else ",.0f")


def majority_chances(seats: pd.DataFrame) -> tuple[float, float]:
    """The left's and the right's, from the whole `seats` table. The rest is the chance of a tie."""
    lead = 2 * seats["left_seats"] - seats["left_seats"].max()
    return seats["probability"][lead > 0].sum(), seats["probability"][lead < 0].sum()
