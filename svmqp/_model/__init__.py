"""A fitted model: the one record that turns rows into scores, labels and probabilities."""
