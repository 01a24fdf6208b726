"""Models that are fitted on data files, and the files that hold models."""
