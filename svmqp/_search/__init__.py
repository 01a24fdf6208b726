"""``PathSearchCV``: a grid search whose fits share their work."""
