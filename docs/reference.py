"""Print the reference of the Python API, from its docstrings. `make docs` saves it as api.md."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import electorate
from electorate.cluster.connect import connected
from electorate.jobs.api import StoredFits
from electorate.jobs.core.result import Result
from electorate.jobs.core.verdicts import Verdict
from electorate.jobs.inputs.prepare import Prepared

PREFACE = """\
# Python reference

[python.md](python.md) shows these in use. This page is made from the docstrings, by `make docs`.
"""


def _prose(member: Any) -> str:
    """A docstring's Args, Attributes and Raises become lists."""
    text = re.sub(r"\n {8}", " ", inspect.cleandoc(member.__doc__))
    text = re.sub(r"(?m)^(Args|Attributes|Raises):$", r"\1:\n", text).replace("Args:", "Arguments:")
    return re.sub(r"(?m)^ {4}(\w+): ", r"- `\1`: ", text)


def _call(name: str, function: Any) -> str:
    given = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in given if one.name != "self"]
    return f"`{name}{inspect.Signature(bare)}`"


def _class(kind: type, *bases: type) -> Iterator[str]:
    inherited = "".join(_prose(base).partition("Attributes:\n")[2] for base in bases)
    yield f"## `{kind.__name__}`\n\n{_prose(kind)}{inherited}\n"
    for owner in (*bases, kind):
        for name, member in vars(owner).items():
            if name.startswith("_"):
                continue
            if isinstance(member, property | cached_property) and member.__doc__:
                yield f"### `{name}`\n\n{_prose(member)}\n"
            elif inspect.isfunction(member):
                yield f"### {_call(name, member)}\n\n{_prose(member)}\n"


def _parts() -> Iterator[str]:
    yield PREFACE
    for function in (electorate.fit, electorate.open, electorate.prepare, connected):
        home = function.__module__ if function is connected else "electorate"
        call = _call(f"{home}.{function.__name__}", function)
        yield f"## `{function.__name__}`\n\n{call}\n\n{_prose(function)}\n"
    yield from _class(electorate.FitResult, Result)
    yield from _class(StoredFits)
    yield from _class(Prepared)
    yield "## `Verdict`\n"
    yield "".join(f'- `{verdict.name}`, "{verdict.label}": {verdict.meaning}\n' for verdict in Verdict)
    yield "## Errors\n"
    errors = (electorate.ElectorateError, *electorate.ElectorateError.__subclasses__())
    yield "".join(
        f"- `electorate.{error.__name__}`: {_prose(error)}\n"
        for error in errors
        if error.__name__ in electorate.__all__
    )


def reference() -> str:
    return "\n".join(_parts())


if __name__ == "__main__":
    print(reference(), end="")
