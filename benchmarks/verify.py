"""The time of ``verify`` on RBF fits to random labels, where nearly every row is a support vector.

python -m benchmarks.verify [--rows 3000] [--features 20 784]
"""

import argparse
from functools import partial

import numpy as np

import svmqp
from benchmarks.harness import Table, power_of_ten, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--features", type=int, nargs="+", default=[20, 784])
    options = parser.parse_args()
    heads = ["features", "support vectors", "`verify` s", "gap"]
    with Table("The time of `verify`", heads) as table:
        for d in options.features:
            random = np.random.default_rng(0)
            X, y = random.standard_normal((options.rows, d)), random.integers(2, size=options.rows)
            model = svmqp.SVM(kernel="rbf").fit(X, y)
            check = timed(partial(svmqp.verify, model, X, y))
            table.row(d, len(model.support_), check, power_of_ten(check.result.relative_gap))


if __name__ == "__main__":
    main()
