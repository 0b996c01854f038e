"""The second front end: Soar's RL rules, in and out."""
