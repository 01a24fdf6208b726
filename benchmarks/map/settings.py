"""The map's estimators, each with its usual arguments and its peer. One line adds another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sklearn import svm
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier

import svmqp


@dataclass(frozen=True)
class Setting:
    ours: BaseEstimator
    peer: BaseEstimator
    #: The same model as flags of ``svmqp fit``, if the command is to be timed too.
    flags: str | None = None

    @property
    def name(self) -> str:
        return repr(self.ours).replace("'", '"')

    @property
    def takes_kernel_values(self) -> bool:
        return getattr(self.ours, "kernel", None) == "precomputed"

    @property
    def takes_long_data(self) -> bool:
        """Whether the peer's time grows only in proportion to the rows."""
        return not hasattr(self.peer, "kernel")


def twins(name: str, flags: str | None = None, **arguments: Any) -> Setting:
    return Setting(getattr(svmqp, name)(**arguments), getattr(svm, name)(**arguments), flags)


SETTINGS = [
    twins("SVC"),
    twins("SVC", C=100),
    twins("SVC", class_weight="balanced", max_iter=10**7),
    twins("SVC", kernel="linear", flags="--kernel linear"),
    twins("SVC", kernel="poly"),
    twins("SVC", kernel="precomputed"),
    twins("SVC", probability=True, flags="--kernel rbf --probability"),
    twins("SVC", kernel="linear", probability=True),
    twins("NuSVC"),
    twins("SVR"),
    twins("SVR", kernel="linear"),
    twins("NuSVR"),
    twins("OneClassSVM"),
    twins("LinearSVC"),
    twins("LinearSVC", loss="hinge"),
    twins("LinearSVC", penalty="l1"),
    twins("LinearSVR"),
    Setting(svmqp.SVM(), svm.SVC(kernel="linear")),
    Setting(svmqp.SVM("logistic", multi_class="ovr"), OneVsRestClassifier(LogisticRegression())),
    Setting(svmqp.SVM("least_squares", multi_class="ovr"), RidgeClassifier(alpha=0.5)),
    Setting(svmqp.SVM(svmqp.Pinball(0.3)), svm.SVC(kernel="linear")),
]
