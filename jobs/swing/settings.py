"""The plan keys of a swing fit."""

from collections.abc import Iterable
from itertools import chain
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, field_validator, model_validator

from electorate.jobs.core.settings import FitSettings, distinct
from electorate.jobs.inputs.source import People

LearnerName = Literal[
    "probit",
    "knn",
    "interaction_network",
    "svm",
    "neural_network",
    "random_forest",
    "boosting",
    "extra_trees",
]


_LISTED = (Field(min_length=1, max_length=500), AfterValidator(distinct))
Names = Annotated[list[str], *_LISTED]
Waves = Annotated[list[str], Field(min_length=2), AfterValidator(distinct)]
Counts = Annotated[list[Annotated[int, Field(ge=1, le=5000)]], *_LISTED]
NodeSizes = Annotated[list[Annotated[int, Field(ge=2, le=100_000)]], *_LISTED]
Knots = Annotated[list[Annotated[int, Field(ge=2, le=30)]], *_LISTED]
Amounts = Annotated[list[Annotated[float, Field(ge=1e-4, le=1e4)]], *_LISTED]
Shares = Annotated[list[Annotated[float, Field(gt=0, le=1)]], *_LISTED]
# One list of answers for every column, or a list for each.
Codes = list[str | float] | dict[str, list[str | float]]
_CODE_KEYS = ("missing", "left", "right", "undecided")


def _require_among(known: list[str], kind: str, **names_by_key: Iterable[str]) -> None:
    for key, names in names_by_key.items():
        for name in names:
            if name not in known:
                raise ValueError(f'{key} names "{name}", which is not among the {kind}')


class Settings(FitSettings):
    survey: People = Field(description="The survey, with one row for each respondent.")
    outcome: str | None = Field(None, description="A column that is 1 for swing voters and 0 for others.")
    votes: Waves | None = Field(None, description="In place of outcome: vote columns, in time order.")
    predictors: Names = Field(description="Columns that were known before the swing.")
    id: str | None = Field(None, description="A column that identifies each respondent and voter.")
    weight: str | None = Field(None, description="A column of survey weights.")
    categorical: list[str] = Field([], description="Predictors whose numbers stand for categories.")
    missing: Codes = Field([], description="Answers that mean no answer, such as -9 or Refused.")
    verified: list[str] = Field([], description="Predictors whose unusual values, or many gaps, are real.")
    known_before: list[str] = Field(
        [], description="Predictors that seem to give the outcome away, but do not."
    )
    left: Codes = Field([], description="Answers in the vote columns that mean the left party.")
    right: Codes = Field([], description="Answers in the vote columns that mean the right party.")
    undecided: Codes = Field(
        list[str | float](["undecided", "not sure", "unsure", "don't know"]),
        description="Answers that mean undecided, in the waves between the first vote and the last.",
    )

    indicators: dict[str, str | Waves] = Field(
        {}, description="Outside signs of swing voting, by name: a 0/1 column, or vote columns."
    )
    groups: dict[str, Names] = Field({}, description="Named groups of predictors, each permuted as one.")
    subsets: dict[str, Names] = Field(
        {}, description="Named lists of predictors or groups. The ensemble is refitted on each alone."
    )
    without: list[str] = Field([], description="Predictors or groups. The ensemble is refitted without each.")
    voter_file: People | None = Field(None, description="A second table with the same predictors, to score.")

    training_share: float = Field(0.65, ge=0.1, le=0.95, description="The rest is held out for validation.")
    folds: int = Field(5, ge=2, le=50, description="Cross-validation folds. The paper has 10.")
    repeats: int = Field(2, ge=1, le=50, description="Rounds of cross-validation. The paper has 5.")
    permutations: int = Field(20, ge=1, le=5000, description="Shuffles of each predictor. The paper has 500.")
    bootstrap: int = Field(400, ge=20, le=5000, description="Resamples of the validation rows.")
    learners: Annotated[list[LearnerName], *_LISTED] = Field(
        list(get_args(LearnerName)), description="The learners to stack."
    )

    probit_ridge: Amounts = Field([1.0], description="Ridge penalties to try for the probit.")
    knn_neighbours: Counts = Field([30, 100, 300], description="Numbers of neighbours to try.")
    network_penalty: Amounts = Field(
        [4.0, 2.8, 2.0, 1.4, 1.0, 0.7],
        description="Group-lasso penalties to try, in units of sampling noise.",
    )
    svm_gamma: Amounts = Field([0.4, 1.2], description="Kernel scales to try, over the total variance.")
    svm_cost: Amounts = Field([0.03, 0.2, 1.5], description="Costs of a margin error to try.")
    neural_units: Counts = Field([32], description="Sizes of the hidden layer to try.")
    neural_epochs: Counts = Field([5, 10, 20, 40], description="Lengths of training to try.")
    forest_trees: int = Field(150, ge=1, le=10_000, description="Trees in each of the two forests.")
    forest_features: Shares = Field([0.15, 0.35], description="Shares of columns to try at each split.")
    forest_node_size: NodeSizes = Field([10, 30, 90], description="Least sizes of a split node to try.")
    boosting_depth: Counts = Field([3, 6], description="Depths of the boosted trees to try.")
    boosting_trees: Counts = Field([50, 100, 150, 200], description="Numbers of boosted trees to try.")
    gam_knots: Knots = Field([4, 7], description="Numbers of spline knots to try for the baseline.")
    gam_ridge: Amounts = Field([10.0, 1.0, 0.1], description="Ridge penalties to try for the baseline.")

    @field_validator("indicators", mode="before")
    @classmethod
    def _named_after_columns(cls, given: Any) -> Any:
        return {str(column): column for column in given} if isinstance(given, list) else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.outcome is None) == (self.votes is None):
            raise ValueError("give either outcome (a 0/1 column) or votes (columns, in time order)")
        if bool(self.left) != bool(self.right):
            raise ValueError("give both left and right, or neither")
        for name in self.groups.keys() & set(self.predictors):
            raise ValueError(f'the group "{name}" has the name of a predictor; rename it')
        for name in (self.votes or [])[1:] or [str(self.outcome)]:
            if name in self.predictors:
                raise ValueError(f'the outcome is built from "{name}"; take it out of predictors')
        _require_among(
            self.predictors,
            "predictors",
            categorical=self.categorical,
            verified=self.verified,
            known_before=self.known_before,
            groups=chain(*self.groups.values()),
        )
        _require_among(
            [*self.predictors, *self.groups],
            "predictors or groups",
            subsets=chain(*self.subsets.values()),
            without=self.without,
        )
        by_column = {key: codes for key in _CODE_KEYS if isinstance(codes := getattr(self, key), dict)}
        _require_among(self.answer_columns(), "columns that the fit reads", **by_column)
        for name, kept in self.ablations().items():
            if not kept:
                raise ValueError(f'"{name}" leaves no predictor')
        return self

    def answer_columns(self) -> list[str]:
        """The survey's columns that hold answers, each once."""
        names = list(self.predictors)
        for given in (self.outcome or self.votes or [], *self.indicators.values()):
            names += [given] if isinstance(given, str) else given
        return list(dict.fromkeys(names))

    def positions(self, names: list[str]) -> list[int]:
        """Where the named predictors, and the members of the named groups, stand in `predictors`."""
        members = {member for name in names for member in self.groups.get(name, [name])}
        return [at for at, predictor in enumerate(self.predictors) if predictor in members]

    def ablations(self) -> dict[str, list[int]]:
        """The positions of the predictors that each refit keeps."""
        everything = set(range(len(self.predictors)))
        return {name: self.positions(names) for name, names in self.subsets.items()} | {
            f"without {name}": sorted(everything - set(self.positions([name]))) for name in self.without
        }
