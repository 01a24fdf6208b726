import pickle

import pytest

from svmqp._bench import bench as bench_module
from svmqp._bench.running import executor
from svmqp._compare.runs import run_once
from svmqp._compare.tracing import run_traced


class InThisProcess:
    """It sets no time limit, so that no verdict depends on the machine's speed."""

    def run(self, job):
        problem, config = pickle.loads(job.problem), pickle.loads(job.config)
        return (run_traced if job.trace else run_once)(
            problem, config, job.run.form, job.budget.tol
        )

    def close(self):
        pass


@pytest.fixture
def no_workers(monkeypatch):
    """Real runs without the seconds that a worker takes to start."""
    monkeypatch.setattr(executor, "Worker", InThisProcess)


@pytest.fixture
def no_page(monkeypatch):
    """The pictures take most of a second."""
    monkeypatch.setattr(bench_module, "as_html", lambda scores: "")
