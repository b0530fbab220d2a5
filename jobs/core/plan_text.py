"""Settings written as a plan would have them. TOML Kit spells the keys and values."""

from collections.abc import Mapping
from typing import Any

import tomlkit

_LINE = 100


def inline(value: Any) -> str:
    """A value on one line. TOML has no None, so a table leaves such keys out."""
    if isinstance(value, Mapping):
        pairs = [
            f"{tomlkit.key(key).as_string()} = {inline(part)}"
            for key, part in value.items()
            if part is not None
        ]
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inline, value))}]"
    return str(tomlkit.item(value).as_string())


def assignment(key: str, value: Any) -> str:
    """`key = value`, with a line for each item or key of a value that is too long for one."""
    line = f"{key} = {inline(value)}"
    if len(line) <= _LINE:
        return line
    if isinstance(value, Mapping):
        return "\n".join(
            assignment(f"{key}.{tomlkit.key(inner).as_string()}", part)
            for inner, part in value.items()
            if part is not None
        )
    if isinstance(value, list | tuple):
        return "\n".join([f"{key} = [", *(f"    {inline(part)}," for part in value), "]"])
    return line
