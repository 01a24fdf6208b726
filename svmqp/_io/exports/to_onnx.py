"""ONNX, from its standard operators in float64. Its own SVM operators hold only float32."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from svmqp import __version__
from svmqp._exceptions import InputError
from svmqp._io.exports.portable import Portable, check_arithmetic, refusal, weights
from svmqp._kernels.kernel import dense
from svmqp._model.calibration import LEAST_PROBABILITY, Calibration
from svmqp._model.svc_layout import SVCLayout

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise InputError("ONNX needs the onnx package. Run: pip install 'svmqp[onnx]'") from error

FORMAT = "ONNX"
OPSET, IR_VERSION = 17, 8
MOST_BYTES = 2**31 - 2**20  # A protobuf message ends at 2 GiB.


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

    def column(self, rows: str, index: Any) -> str:
        return self("Gather", rows, np.asarray(index, dtype=np.int64), axis=1)

    def shares(self, rows: str) -> str:
        return self("Div", rows, self("ReduceSum", rows, np.array([1], dtype=np.int64)))

    def output(self, name: str, value: str, kind: Any = float, *shape: int) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        element = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        self.outputs.append(helper.make_tensor_value_info(name, element, ["rows", *shape]))


def onnx_files(model: Portable) -> tuple[dict[str, bytes], list[str]]:
    """The content for each suffix of the path, and what its user must know."""
    check_arithmetic(model, FORMAT)
    _check_size(model)
    graph, rows = Graph(), "X"
    if scaling := model.scaling:
        rows = graph("Div", graph("Sub", rows, scaling.centre), scaling.spread)
    scores = _scores(graph, model, rows)
    if model.task == "regression":
        graph.output("prediction", graph.column(scores, 0))
    else:
        _classify(graph, model, scores)
    if model.calibration:
        found = _probabilities(graph, SVCLayout.of(model.svm), model.calibration, scores)
        graph.output("probabilities", found, float, len(model.labels))
    X = helper.make_tensor_value_info("X", TensorProto.DOUBLE, ["rows", model.svm.n_features_in_])
    written = helper.make_model(
        helper.make_graph(graph.nodes, "svm", [X], graph.outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="svmqp",
        producer_version=__version__,
        doc_string=f"{model.svm.summary().terms}, kernel {model.svm.kernel_}",
    )
    facts = {"feature_names": model.names, "classes": list(map(str, model.labels))}
    helper.set_model_props(written, {key: json.dumps(v) for key, v in facts.items() if v})
    return {"": written.SerializeToString()}, []


def _check_size(model: Portable) -> None:
    svm = model.svm
    problems, (lines, vectors) = len(svm.intercept_), svm.dual_coef_.shape
    cells = vectors * (lines + 1 + svm.support_vectors_.shape[1])
    cells = problems * svm.n_features_in_ if svm.kernel_.is_linear else cells
    if 8 * (cells + 4 * problems * len(model.labels) + 2 * svm.n_features_in_) > MOST_BYTES:
        cure = "Export to LIBSVM's format, which is sparse."
        raise refusal(FORMAT, "this model, which as dense matrices takes over 2 GiB", cure)


def _scores(graph: Graph, model: Portable, rows: str) -> str:
    """Shape (rows, problems), with the order and the signs of ``intercept_``."""
    svm, layout = model.svm, SVCLayout.of(model.svm)
    if svm.kernel_.is_linear:
        return graph.times(rows, weights(svm).T, svm.intercept_)
    if not len(svm.support_):
        zeros = np.zeros((svm.n_features_in_, len(svm.intercept_)))
        return graph.times(rows, zeros, svm.intercept_)
    K, dual_coef = _kernel(graph, model, rows), dense(svm.dual_coef_)
    if not layout.shares_lines:
        return graph.times(K, dual_coef.T, svm.intercept_)
    # A pair's score is a sum over its first class's vectors, plus one over its second's.
    by_class = np.split(np.arange(len(svm.support_)), np.cumsum(svm.n_support_)[:-1])
    sums = [
        graph.times(graph.column(K, own), dual_coef[:, own].T)
        if len(own)
        else graph.times(graph.column(K, [0]), np.zeros((1, layout.lines)))
        for own in by_class
    ]
    every, (first, second) = graph("Concat", *sums, axis=1), layout.pairs.T
    halves = first * layout.lines + second - 1, second * layout.lines + first
    return graph("Add", graph("Add", *(graph.column(every, at) for at in halves)), svm.intercept_)


def _kernel(graph: Graph, model: Portable, rows: str) -> str:
    svm = model.svm
    vectors = svm.support_ if svm.kernel_.is_precomputed else dense(svm.support_vectors_)
    return svm.kernel_.to_onnx(graph, rows, vectors)


def _classify(graph: Graph, model: Portable, scores: str) -> None:
    layout = SVCLayout.of(model.svm)
    labels = np.array(model.labels.tolist() or [-1, 1])
    if labels.dtype.kind not in "biuf" or model.labels.dtype.kind == "M":
        labels = np.array(list(map(str, model.labels)), dtype=object)
    if len(labels) == 2:
        scores, shape = graph.column(scores, 0), []
        codes = graph("Cast", graph("Greater", scores, 0.0), to=TensorProto.INT64)
    else:
        ranks, shape = scores, [layout.count]
        if layout.shares_lines:
            wins, scores = _votes(graph, layout, scores)
            ranks = scores if getattr(model.svm, "break_ties", False) else wins
        codes = graph("ArgMax", ranks, axis=1, keepdims=0)
    graph.output("label", graph("Gather", labels, codes), labels.dtype)
    graph.output("scores", scores, float, *shape)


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
    z = graph("Add", graph("Mul", scores, -calibration.slope), -calibration.offset)
    r = graph("Reciprocal", graph("Add", graph("Exp", graph("Min", z, 100.0)), 1.0))
    r = graph("Min", graph("Max", r, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY)
    if layout.one_against_rest:
        return graph.shares(r)
    rest, k = graph("Sub", 1.0, r), layout.count
    if k == 2:
        return graph("Concat", rest, r, axis=1)
    # Line i of the system is (Q + 1)[i] and then the right side, 1. Q is built from these terms.
    first, second = np.eye(k)[layout.pairs.T]
    squares = graph.times(graph("Mul", rest, rest), first), graph.times(graph("Mul", r, r), second)
    diagonal = graph("Add", *squares)
    terms = graph("Concat", diagonal, graph("Neg", graph("Mul", r, rest)), axis=1)
    places = np.diag(np.arange(k))
    places[tuple(layout.pairs.T)] = places[tuple(layout.pairs.T[::-1])] = k + np.arange(len(first))
    Q = graph("Pad", graph.column(terms, places), np.array([0, 0, 0, 0, 0, 1], dtype=np.int64))
    system = graph("Add", Q, 1.0)
    for i in range(k):  # Gauss-Jordan. The matrix is positive definite, so any pivots will do.
        at, line = np.array([i], dtype=np.int64), graph.column(system, [i])
        line = graph("Div", line, graph("Gather", line, at, axis=2))
        factors = graph("Sub", graph("Gather", system, at, axis=2), np.eye(k)[:, [i]])
        system = graph("Sub", system, graph("Mul", factors, line))
    return graph.shares(graph("Max", graph("Gather", system, np.int64(k), axis=2), 0.0))
