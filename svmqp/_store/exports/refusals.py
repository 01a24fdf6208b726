"""What no format of another program can hold."""

from __future__ import annotations

from svmqp._exceptions import InputError
from svmqp._kernels.predict import Precision
from svmqp._model.fitted_model import FittedModel

PRECOMPUTE = "Fit on its matrix with kernel='precomputed', which can be exported."


def refusal(format: str, what: str, cure: str) -> InputError:
    return InputError(f"{format} cannot hold {what}. {cure}")


def check_arithmetic(model: FittedModel, format: str) -> None:
    """Refuse what no format computes as the certificate has it."""
    if model.kernel.is_callable:
        raise refusal(format, "a callable kernel", PRECOMPUTE)
    cure = "Scale the features or lower C, and fit again; or predict with svmqp."
    if model.coef is not None and not model.kernel.is_linear:
        what = "this polynomial model, which predicts from its monomials and not from Σ β K"
        raise refusal(format, what, cure)
    if model.precision.max() > Precision.FAST:
        what = "this model, whose certificate needs a higher precision than plain float64 sums"
        raise refusal(format, what, cure)
    if model.scaling and model.kernel.is_precomputed:
        raise refusal(format, "a scaled precomputed kernel", "Export the last step alone.")
