"""Run scikit-learn's own tests of its SVMs, in place, with svmqp's seven classes swapped in.

    python -m benchmarks.sklearn_suite [pytest's options]

The cases that fail with scikit-learn 1.9.1 expect what docs/from-scikit-learn.md says is different:

    negative_*                          Negative weights are dropped.
    linearsvc_parameters, *crammer*     Some settings are refused, and "crammer_singer" is fitted.
    probability_raises_*, *probA_probB* ``probability`` warns that it is deprecated.
    libsvm_parameters, precomputed,     Coefficients are equal to the last bit, rounding decides a
    *tie_breaking, *infinite_C          tie, or two fits agree to 1e-7.
    bad_input, sparse_precomputed       Sparse input is refused.
    n_iter_libsvm                       A model is fitted at a ν for which w = 0.
    custom_kernel_*, svr_errors         A kernel is right only when A is B, or has the wrong shape.
    *nonfinite*, *convergence_warnings  LIBSVM's words, or two iterations cannot finish a fit.
    tweak_params, *internal_repr*       Private members exist.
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
