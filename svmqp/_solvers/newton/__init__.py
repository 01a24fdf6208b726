"""The native semismooth Newton solver."""
