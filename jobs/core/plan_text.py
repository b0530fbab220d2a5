"""Settings written as a plan would have them. The standard library reads TOML, but does not write it."""

import json
import re
from collections.abc import Mapping
from datetime import date
from typing import Any

_LINE = 100


def inline(value: Any) -> str:
    """A value on one line. TOML has no None, so a table leaves such keys out."""
    if isinstance(value, Mapping):
        pairs = [f"{_key(key)} = {inline(part)}" for key, part in value.items() if part is not None]
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inline, value))}]"
    # JSON spells strings, numbers and booleans as TOML does.
    return value.isoformat() if isinstance(value, date) else json.dumps(value, ensure_ascii=False)


def assignment(key: str, value: Any) -> str:
    """`key = value`, with a line for each item or key of a value that is too long for one."""
    line = f"{key} = {inline(value)}"
    if len(line) <= _LINE:
        return line
    if isinstance(value, Mapping):
        return "\n".join(
            assignment(f"{key}.{_key(inner)}", part) for inner, part in value.items() if part is not None
        )
    if isinstance(value, list | tuple):
        return "\n".join([f"{key} = [", *(f"    {inline(part)}," for part in value), "]"])
    return line


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else inline(name)
