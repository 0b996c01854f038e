"""`make bench`: what advice is worth to the default learner, beside the peers."""
