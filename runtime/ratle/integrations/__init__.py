"""Other tools' views of an agent or its advice."""
