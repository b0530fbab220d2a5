"""What is mostly a fault in a file, but which its user may vouch for."""

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Oddity, Source


def refuse_unless_accepted(inputs: Inputs, source: Source, oddity: Oddity, problem: str, remedy: str) -> None:
    """An oddity that the source accepts still shows among the warnings."""
    if oddity not in source.accept:
        raise InputError(f'{problem} {remedy} To use it as it is, set accept = ["{oddity}"] on that input.')
    inputs.audit.warn(f"{problem} That was accepted.")
