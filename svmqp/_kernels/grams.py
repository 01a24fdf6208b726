"""Former places of two functions, until their last users have moved."""

from svmqp._kernels.gram import Gram
from svmqp._kernels.kernel import Kernel, Matrix
from svmqp._kernels.polynomial import PolynomialGram
from svmqp._kernels.semidefinite import checked_gram

__all__ = ["PolynomialGram", "checked_gram", "gram_of"]


def gram_of(X: Matrix, kernel: Kernel) -> Gram:
    return kernel.gram(X)
