"""Moved to ``svmqp._model.svc_layout``."""

from svmqp._model.svc_layout import *  # noqa: F403
