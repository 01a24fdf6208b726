"""The penalties on the slacks, and the outer function F."""
