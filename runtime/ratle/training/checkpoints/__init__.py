"""An agent's whole state: in memory (`snapshot`), as a file (`archive`), and in a run's `folder`.

Files of earlier formats pass through `migrations`.
"""
