"""The scikit-learn classes, their base and their fitted attributes."""
