"""What became of the advice: verdicts, each rule's worth, refined advice, and pruning."""
