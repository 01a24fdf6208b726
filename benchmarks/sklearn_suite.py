"""Run scikit-learn's own tests of its SVMs, in place, with svmqp's seven classes swapped in.

    python -m benchmarks.sklearn_suite [pytest's options]

docs/from-scikit-learn.md explains each test that fails.
"""

import sys
from importlib.util import find_spec

import pytest
import sklearn.svm

import svmqp

SWAPPED = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR")


def main() -> int:
    for name in SWAPPED:
        setattr(sklearn.svm, name, getattr(svmqp, name))
    path = find_spec("sklearn.svm.tests.test_svm").origin
    options = ["-q", "--tb=line", "-p", "no:cacheprovider"]
    return pytest.main([path, *options, *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
