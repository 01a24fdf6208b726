"""The explicit features of a polynomial kernel.

With z = (√γ·x, √coef0), the kernel is <z, z′>^degree. By the multinomial theorem that is <φ, φ′>,
where φ has an entry √count·Π z for each way to choose ``degree`` factors of z, and the count is the
number of their orderings.
"""

from __future__ import annotations

import math
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np

from svmqp._kernels.kernel import Kernel, Matrix, dense


class Monomials:
    """φ on rows of ``d`` columns. A line of ``factors`` holds positions in z."""

    def __init__(self, kernel: Kernel, d: int) -> None:
        self.kernel = kernel
        length = d + 1 if kernel.coef0 > 0 else d
        choices = list(combinations_with_replacement(range(length), kernel.degree))
        self.factors = np.array(choices)
        self.counts = [
            math.factorial(kernel.degree) // math.prod(map(math.factorial, Counter(each).values()))
            for each in choices
        ]
        #: The roundings of long double in one entry of φ. Each factor has one for √γ, one for its
        #: product with x and one as it is multiplied in. √count has two, and one is to spare.
        self.roundings = 3 * kernel.degree + 3

    def of(self, X: Matrix) -> np.ndarray:
        """φ for each row, in long double."""
        gamma, coef0 = np.sqrt(np.array([self.kernel.gamma, self.kernel.coef0], np.longdouble))
        z = np.column_stack([dense(X) * gamma, np.full(X.shape[0], coef0)])
        features = np.sqrt(np.array(self.counts, np.longdouble))
        for positions in self.factors.T:
            features = features * z[:, positions]
        return features
