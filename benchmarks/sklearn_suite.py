"""Run scikit-learn's own tests of its SVMs, in place, with svmqp's five classes swapped in.

    python -m benchmarks.sklearn_suite [pytest's options]

docs/from-scikit-learn.md explains each test that fails.
"""

import sys
from importlib.util import find_spec

import pytest
import sklearn.svm

import svmqp

SWAPPED = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
#: These test only LinearSVC and LinearSVR, or the bindings of LIBSVM and LIBLINEAR.
OTHER_CLASSES = ("linearsv", "linear_svc", "linear_svx", "liblinear", "lsvc", "crammer_singer")


def main() -> int:
    for name in SWAPPED:
        setattr(sklearn.svm, name, getattr(svmqp, name))
    path = find_spec("sklearn.svm.tests.test_svm").origin
    selection = " and ".join(f"not {word}" for word in OTHER_CLASSES)
    options = ["-q", "--tb=line", "-p", "no:cacheprovider", "-k", selection]
    return pytest.main([path, *options, *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
