"""Which of its layouts an input has."""

from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source


def present(inputs: Inputs, source: Source, *names: str) -> set[str]:
    """The `names` that the source maps, or that its first file has as headers."""
    sheet = next(inputs.sheets(source, [*names, *source.columns.values()]))
    return {name for name in names if name in source.columns or sheet.find(name)}
