"""The list of kernels, which the estimators, the flags, the suites and the files all read."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp._exceptions import InputError, setting
from svmqp._kernels.given import CallableKernel, PrecomputedKernel
from svmqp._kernels.kernel import Kernel, KernelLike, Matrix
from svmqp._kernels.linear import LinearKernel
from svmqp._kernels.polynomial import PolynomialKernel
from svmqp._kernels.rbf import RbfKernel
from svmqp._validation import choice

KERNELS: dict[str, type[Kernel]] = {
    "linear": LinearKernel,
    "rbf": RbfKernel,
    "poly": PolynomialKernel,
    "precomputed": PrecomputedKernel,
    "callable": CallableKernel,
}


def kernel_names() -> list[str]:
    """The names that a user may give as ``kernel``."""
    return [name for name, kind in KERNELS.items() if not kind.is_callable]


def kernels_with(name: str) -> list[str]:
    """The kernels that the setting of this name shapes."""
    return [kind.name for kind in KERNELS.values() if name in kind.settings]


def class_named(name: str) -> type[Kernel]:
    """The class for a name that was stored, which may be "callable"."""
    return KERNELS[choice("kernel", name, KERNELS)]


def kernel_class(kernel: Any) -> type[Kernel]:
    """The class for a name, a function or a ``Kernel``. Any that is not listed is refused."""
    if isinstance(kernel, Kernel):
        # By exact type, since a subclass may have another formula under its parent's name.
        if type(kernel) not in KERNELS.values():
            raise InputError(
                f"The kernel {type(kernel).__name__} is not one of svmqp's. "
                "Pass a function of two sets of rows as the kernel."
            )
        return type(kernel)
    if callable(kernel):
        return CallableKernel
    if isinstance(kernel, str) and kernel == "sigmoid":
        raise InputError(
            "The sigmoid kernel is not positive semidefinite, so the problem is not convex and no "
            f"gap can be proven. Use {setting('kernel', 'rbf')}."
        )
    return KERNELS[choice("kernel", kernel, kernel_names())]


def is_precomputed(kernel: Any) -> bool:
    """Whether X holds the values of K, for a setting that may not have been checked yet."""
    kind = KERNELS.get(kernel) if isinstance(kernel, str) else kernel
    return getattr(kind, "is_precomputed", False)


def resolve_kernel(
    kernel: KernelLike, gamma: float | str, degree: int, coef0: float, X: Matrix, s: np.ndarray
) -> Kernel:
    """The checked kernel for a user's settings, on the rows X with the weights s."""
    kind = kernel_class(kernel)
    if isinstance(kernel, Kernel):
        return kernel
    if callable(kernel):
        return kind(function=kernel)
    return kind.checked(gamma, degree, coef0, X, s)
