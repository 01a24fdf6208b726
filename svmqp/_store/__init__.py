"""Model files and exports, and the one reader of whatever is fitted."""
