"""The teaching page. The main thread owns the agent (`session`), and the `server`'s hands it requests."""
