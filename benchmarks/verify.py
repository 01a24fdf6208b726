"""The time of ``verify`` on RBF fits to random labels, where nearly every row is a support vector.

python -m benchmarks.verify [--rows 6000] [--features 20 784]
"""

import argparse
import time

import numpy as np

import svmqp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=6000)
    parser.add_argument("--features", type=int, nargs="+", default=[20, 784])
    options = parser.parse_args()
    print("features  support vectors  fit, s  verify, s  relative gap")
    for d in options.features:
        random = np.random.default_rng(0)
        X, y = random.standard_normal((options.rows, d)), random.integers(2, size=options.rows)
        began = time.perf_counter()
        model = svmqp.SVM(kernel="rbf").fit(X, y)
        fitted = time.perf_counter()
        gap = svmqp.verify(model, X, y).relative_gap
        seconds = f"{fitted - began:6.1f}  {time.perf_counter() - fitted:9.1f}"
        print(f"{d:8}  {len(model.support_):15}  {seconds}  {gap:12.1e}", flush=True)


if __name__ == "__main__":
    main()
