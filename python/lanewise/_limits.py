"""Limits on a Python kernel, beside those of every kernel. docs/limits.md states them."""

DEEPEST_CALL = 40
MOST_UNROLLED = 4096
LONGEST_TABLE = 1024
MOST_COMPONENTS = 1024
# Statements and expressions, each time that one is compiled. It ends host code that records
# nothing, and so meets no other limit.
MOST_STEPS = 500_000
