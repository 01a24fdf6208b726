"""The monomials of a polynomial kernel, against the kernel's own formula."""

import math

import numpy as np
import pytest

from svmqp._kernels.monomials import Monomials
from svmqp._kernels.polynomial import PolynomialKernel
from svmqp._kernels.rbf import RbfKernel
from tests.cases import exact_gram


@pytest.mark.parametrize("coef0", [0.0, 2.5])
@pytest.mark.parametrize("degree", [1, 2, 5])
def test_inner_products_of_monomials_are_the_kernel(degree, coef0):
    X, kernel = np.random.default_rng(0).normal(size=(9, 3)), PolynomialKernel(0.7, degree, coef0)
    features = Monomials(kernel, 3).of(X)
    assert features.shape == (9, kernel.monomial_count(3))
    K = exact_gram(X, "poly", 0.7, degree, coef0)
    assert np.abs(features @ features.T - K).max() < 1e-14 * K.max()


@pytest.mark.parametrize("kernel", [RbfKernel(), PolynomialKernel(coef0=-1.0)])
def test_other_kernels_have_no_finite_count(kernel):
    assert kernel.monomial_count(3) == math.inf
