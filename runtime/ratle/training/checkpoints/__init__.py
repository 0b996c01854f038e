"""An agent's whole state: in memory (`snapshot`), as a file (`archive`), and in a run's `folder`."""
