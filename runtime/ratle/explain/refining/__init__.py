"""Fits the teacher's rules to the trained agent's choices, one small edit at a time.

`drafts` are rules with open slots, and a `trial` finds their regret on some `cases`. The `search` edits
them, with tests from `splits`, and `writing` makes rules of them again.
"""
