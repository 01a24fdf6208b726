"""The scikit-learn estimators, many classes, and the search for settings."""
