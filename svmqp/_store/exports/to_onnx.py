"""ONNX, from its standard operators in float64. Its own SVM operators hold only float32."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from svmqp import __version__
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import dense
from svmqp._model.calibration import LEAST_PROBABILITY, Calibration
from svmqp._model.fitted_model import FittedModel
from svmqp._model.svc_layout import SVCLayout
from svmqp._store.exports.refusals import check_arithmetic, refusal
from svmqp._store.fitted import Fitted

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise InputError("ONNX needs the onnx package. Run: pip install 'svmqp[onnx]'") from error

FORMAT = "ONNX"
OPSET, IR_VERSION = 17, 8
MOST_BYTES = 2**31 - 2**20  # A protobuf message ends at 2 GiB.
_INDEX = TensorProto.INT64
#: It keeps exp finite, and gives a probability far below the least that is kept.
_LARGEST_EXPONENT = 100.0


class Graph:
    """Values are names. Any other input of an operator becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.outputs: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def times(self, rows: str, matrix: np.ndarray, *added: np.ndarray) -> str:
        # onnxruntime would fuse a MatMul with a scalar factor, and round that to float32.
        return self("Gemm", rows, matrix.astype(float), *added)

    def scaled(self, operator: str, rows: str, factors: np.ndarray) -> str:
        """Mul or Div. onnxruntime would drop a lone factor that rounds to 1 in float32."""
        if factors.size == 1 and np.isclose(factors, 1).all():
            return self(operator, self(operator, rows, 2 * factors), 0.5)
        return self(operator, rows, factors)

    def column(self, rows: str, index: Any) -> str:
        return self("Gather", rows, np.asarray(index, dtype=np.int64), axis=1)

    def shares(self, rows: str) -> str:
        return self("Div", rows, self("ReduceSum", rows, np.array([1], dtype=np.int64)))

    def output(self, name: str, value: str, kind: Any = float, *shape: int) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        element = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        self.outputs.append(helper.make_tensor_value_info(name, element, ["rows", *shape]))


def onnx_files(fitted: Fitted) -> tuple[dict[str, bytes], list[str]]:
    """The content for each suffix of the path, and what its user must know."""
    model = fitted.model
    check_arithmetic(model, FORMAT)
    _check_size(model)
    graph = _graph_of(model)
    X = helper.make_tensor_value_info("X", TensorProto.DOUBLE, ["rows", model.n_features])
    assert fitted.estimator is not None
    written = helper.make_model(
        helper.make_graph(graph.nodes, "svm", [X], graph.outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="svmqp",
        producer_version=__version__,
        doc_string=f"{fitted.estimator.summary().terms}, kernel {model.kernel}",
    )
    metadata = {}
    names = fitted.layout.feature_names if fitted.layout else fitted.feature_names
    if names:
        metadata["feature_names"] = json.dumps(names)
    if model.classes is not None:
        metadata["classes"] = json.dumps(list(map(str, model.classes)))
    helper.set_model_props(written, metadata)
    return {"": written.SerializeToString()}, []


def _check_size(model: FittedModel) -> None:
    layout, problems, width = model.layout, len(model.intercept), model.n_features or 0
    if model.kernel.is_linear:
        cells = problems * width
    else:
        cells = len(model.support) * (layout.lines + 1 + model.vectors.shape[1])
    cells += 4 * problems * layout.count  # The matrices that count votes and couple probabilities.
    cells += 2 * width  # The scaling.
    if 8 * cells > MOST_BYTES:
        cure = "Export to LIBSVM's format, which is sparse."
        raise refusal(FORMAT, "this model, which as dense matrices takes over 2 GiB", cure)


def _graph_of(model: FittedModel) -> Graph:
    """``FittedModel``'s steps from rows to scores, labels and probabilities, as operators."""
    graph, rows = Graph(), "X"
    if model.scaling:
        rows = graph.scaled("Div", graph("Sub", rows, model.scaling.centre), model.scaling.spread)
    scores = _scores(graph, model, rows)
    if model.task.has_targets:
        graph.output("prediction", graph.column(scores, 0))
    elif len(model.intercept) == 1:
        _classify_by_sign(graph, model, graph.column(scores, 0))
    else:
        _classify_by_votes(graph, model, scores)
    if model.calibration:
        found = _probabilities(graph, model.layout, model.calibration, scores)
        graph.output("probabilities", found, float, model.layout.count)
    return graph


def _scores(graph: Graph, model: FittedModel, rows: str) -> str:
    """Shape (rows, problems), with the order and the signs of ``intercept``."""
    if model.kernel.is_linear:
        return graph.times(rows, dense(model.weights()).T, model.intercept)
    if not len(model.support):
        zeros = np.zeros((model.n_features or 0, len(model.intercept)))
        return graph.times(rows, zeros, model.intercept)
    vectors = model.support if model.kernel.is_precomputed else dense(model.vectors)
    K = model.kernel.to_onnx(graph, rows, vectors)
    if model.layout.shares_lines:
        return graph("Add", _sums_of_pairs(graph, model, K), model.intercept)
    return graph.times(K, model.dual_coef.T, model.intercept)


def _sums_of_pairs(graph: Graph, model: FittedModel, K: str) -> str:
    """A pair's Σ β K is a sum over its first class's vectors, plus one over its second's."""
    lines, by_class = model.layout.lines, []
    for own in np.split(np.arange(len(model.support)), np.cumsum(model.n_support)[:-1]):
        if len(own):
            by_class.append(graph.times(graph.column(K, own), model.dual_coef[:, own].T))
        else:
            by_class.append(graph.times(graph.column(K, [0]), np.zeros((1, lines))))
    sums = graph("Concat", *by_class, axis=1)
    first, second = model.layout.pairs.T
    of_first = graph.column(sums, first * lines + second - 1)
    of_second = graph.column(sums, second * lines + first)
    return graph("Add", of_first, of_second)


def _classify_by_sign(graph: Graph, model: FittedModel, scores: str) -> None:
    threshold = float(model.threshold)
    _output_labels(graph, model, graph("Cast", graph("Greater", scores, threshold), to=_INDEX))
    if threshold:
        on_boundary = graph("Less", graph("Abs", scores), -threshold)
        scores = graph("Where", on_boundary, 0.0, scores)
    graph.output("scores", scores)


def _classify_by_votes(graph: Graph, model: FittedModel, scores: str) -> None:
    ranks = by_class = scores
    if model.layout.shares_lines:
        wins, by_class = _votes(graph, model.layout, scores)
        ranks = by_class if model.break_ties else wins
    _output_labels(graph, model, graph("ArgMax", ranks, axis=1, keepdims=0))
    if model.decides_by_pair:
        graph.output("scores", scores, float, len(model.intercept))
    else:
        graph.output("scores", by_class, float, model.layout.count)


def _output_labels(graph: Graph, model: FittedModel, codes: str) -> None:
    if model.classes is None:
        labels = np.array([-1, 1])
    else:
        labels = np.array(model.classes.tolist())
        # As a list, dates in nanoseconds have become whole numbers.
        if labels.dtype.kind not in "biuf" or model.classes.dtype.kind == "M":
            labels = np.array(list(map(str, model.classes)), dtype=object)
    graph.output("label", graph("Gather", labels, codes), labels.dtype)


def _votes(graph: Graph, layout: SVCLayout, scores: str) -> tuple[str, str]:
    """``SVCLayout.votes``, without and with the breaking of ties."""
    first, second = np.eye(layout.count)[layout.pairs.T]
    won = graph("Cast", graph("Greater", scores, 0.0), to=TensorProto.DOUBLE)
    wins = graph.times(won, first - second, second.sum(axis=0))
    lead = graph.times(scores, first - second)
    room = graph("Mul", graph("Add", graph("Abs", lead), 1.0), 3.0)
    return wins, graph("Add", wins, graph("Div", lead, room))


def _probabilities(graph: Graph, layout: SVCLayout, calibration: Calibration, scores: str) -> str:
    """``Calibration.probabilities``."""
    z = graph("Add", graph.scaled("Mul", scores, -calibration.slope), -calibration.offset)
    r = graph("Reciprocal", graph("Add", graph("Exp", graph("Min", z, _LARGEST_EXPONENT)), 1.0))
    r = graph("Min", graph("Max", r, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY)
    if layout.one_against_rest:
        return graph.shares(r)
    if layout.count == 2:
        return graph("Concat", graph("Sub", 1.0, r), r, axis=1)
    solution = _solved(graph, _coupling_system(graph, layout, r), layout.count)
    return graph.shares(graph("Max", solution, 0.0))


def _coupling_system(graph: Graph, layout: SVCLayout, r: str) -> str:
    """For each row, the matrix Q + 1 of the coupling, with the right side 1 as a last column."""
    k, rest = layout.count, graph("Sub", 1.0, r)
    first, second = layout.pairs.T
    as_first = graph.times(graph("Mul", rest, rest), np.eye(k)[first])
    as_second = graph.times(graph("Mul", r, r), np.eye(k)[second])
    diagonal = graph("Add", as_first, as_second)
    entries = graph("Concat", diagonal, graph("Neg", graph("Mul", r, rest)), axis=1)
    places = np.diag(np.arange(k))  # Of each entry of Q among ``entries``.
    places[first, second] = places[second, first] = k + np.arange(len(first))
    one_more_column = np.array([0, 0, 0, 0, 0, 1], dtype=np.int64)
    return graph("Add", graph("Pad", graph.column(entries, places), one_more_column), 1.0)


def _solved(graph: Graph, system: str, size: int) -> str:
    """Gauss-Jordan elimination. The matrix is positive definite, so any pivots will do."""
    for i in range(size):
        at = np.array([i], dtype=np.int64)
        line = graph.column(system, [i])
        line = graph("Div", line, graph("Gather", line, at, axis=2))
        factors = graph("Sub", graph("Gather", system, at, axis=2), np.eye(size)[:, [i]])
        system = graph("Sub", system, graph("Mul", factors, line))
    return graph("Gather", system, np.int64(size), axis=2)
