"""Fitted models in files, and the one reader of whatever is fitted."""
