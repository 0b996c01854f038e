"""Fits the teacher's rules to the trained agent's choices, one small edit at a time.

drafts (rules with open slots) ─ trial (their regret on some cases) ─ splits (the best test for a slot) ─ search
"""
