"""Text that a spreadsheet would run as a formula, unless an apostrophe comes first.

Python and Arrow read these patterns alike.
"""

# Text that looks guarded already is guarded again, so that the reader can take exactly one apostrophe off.
FORMULA = r"^'*(?:\s*[=+\-@＝＋－＠]|[\t\r])"
# A signed number begins like a formula, and is harmless.
NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
