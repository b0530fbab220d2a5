"""Text that a spreadsheet would run as a formula, unless an apostrophe comes first.

Python and Arrow read these patterns alike.
"""

FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
# A signed number begins like a formula, and is harmless.
NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
