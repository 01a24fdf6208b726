"""The benchmarks' own arithmetic. Nothing here depends on how long a call takes."""

import itertools

import numpy as np
import pytest

from benchmarks import harness
from benchmarks.harness import Ratio, Table, Timing, in_turns
from benchmarks.map.cells import PYTHON_TASKS, Cell, Cost, python_cells
from benchmarks.map.settings import twins
from benchmarks.map.shapes import SHAPES


def test_calls_take_turns_and_only_short_ones_are_repeated():
    now, order, short = [0.0], [], itertools.cycle([0.5, 0.125])

    def call(name, seconds):
        order.append(name)
        now[0] += seconds
        return name

    calls = {"short": lambda: call("short", next(short)), "long": lambda: call("long", 3.0)}
    times = in_turns(calls, enough=1.0, clock=lambda: now[0])
    assert order == ["short", "long", "short", "short"]
    assert times == {"short": Timing(0.125, "short"), "long": Timing(3.0, "long")}


def test_a_table_ends_with_the_mean_and_the_worst_and_marks_lower_bounds(capsys):
    with Table("Title", ["data", "ratio"]) as table:
        table.row("a", Timing(8.0, stopped=True).over(Timing(1.0)))
        table.row("b", Ratio(0.5), shown=False)
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "| a | > 8 |",
        "| **geometric mean** | **> 2** |",
        "| **worst** | **0.5** |",
    ]


def test_memory_that_a_block_still_holds_is_counted():
    with harness.Memory() as memory:
        held = np.ones(64 * harness.MB // 8)
    assert memory.growth > 0.9 * held.nbytes / harness.MB


@pytest.mark.parametrize(
    "cell",
    [
        Cell("fit", Cost(0.025, 0), Cost(0.01, 0)),
        Cell("predict-one", Cost(0.021, 0), Cost(0.01, 0)),
        Cell("fit", Cost(0.01, 320), Cost(0.01, 10), cache=100),
    ],
)
def test_a_cell_that_takes_all_of_its_allowance_has_the_load_one(cell):
    assert cell.load == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_map_measures_every_task(tmp_path):
    setting, data = twins("SVC", probability=True), SHAPES["tiny"].data(1, False)
    cells = python_cells(setting, data, list(PYTHON_TASKS), tmp_path)
    assert tuple(cell.task for cell in cells) == PYTHON_TASKS
