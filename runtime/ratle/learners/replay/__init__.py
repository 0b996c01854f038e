"""Q-learning from a replay memory, with the advice's units inside the network."""
