"""What the commands do between reading their files and printing: train, predict and recheck."""
