"""The compiled network: the advice's units, dense layers, and the choice of an action. No learner's logic."""
