"""Delimited text, ARFF and data frames: from cells to features."""
