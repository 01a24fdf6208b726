"""Questions that take several solves: paths along C, penalties side by side, separability."""
