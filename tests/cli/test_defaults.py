"""What the command does when it is told little."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmqp import SVR, LinearSVC, LinearSVR, NuSVR, load, save
from tests.io.models.commands import Shell

AREA = np.random.default_rng(0).uniform(40, 200, size=(60, 1)).round()
PRICE = 3000 * AREA[:, 0] + 50_000 + 9000 * np.sin(np.arange(60))


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--kernel rbf",
        "--nu 0.5",
        "--penalty squared_hinge",
        "--penalty squared_sum",
        "--top-k 10",
        "--F power:2 --sigma 1.5",
    ],
)
def test_dollars_and_thousands_of_dollars_give_the_same_useful_model(shell, flags):
    estimates = []
    for unit in (1, 1000):
        shell.write_table("houses", AREA, PRICE / unit, "area,price")
        shell(f"fit houses --task regression --scale -o m {flags}")
        estimates.append(unit * np.array(shell("predict m houses").labels, float))
    np.testing.assert_allclose(*estimates, atol=5e-3 * PRICE.std())
    assert np.mean((estimates[0] - PRICE) ** 2) < 0.05 * PRICE.var()


def test_flags_that_are_given_keep_their_meaning(shell):
    shell.write_table("houses", AREA, PRICE, "area,price")
    fit = "fit houses --task regression --json"
    found = shell(f"{fit} --epsilon 7").json
    assert (found["C"], found["epsilon"]) == (pytest.approx(PRICE.std()), 7)
    assert shell(f"{fit} --C 2").json["C"] == 2
    assert shell(f"{fit} --quantile 0.9").json["epsilon"] == 0


def test_one_huge_target_does_not_widen_the_tube(shell):
    shell.write_table("houses", AREA, [*PRICE[:30], 1e12, *PRICE[31:]], "area,price")
    assert shell("fit houses --task regression --json").json["epsilon"] < 0.2 * PRICE.std()


def test_one_class_calls_a_huge_row_an_outlier(shell):
    shell.write_table("usual", np.c_[AREA, AREA[::-1]])
    shell.write("new", "1e6,1e6\n")
    shell("fit usual --task one_class -o m")
    assert shell("predict m new").labels == ["-1"]
    assert shell("fit usual --task one_class --kernel linear --json").json["kernel"] == "linear"


def test_a_dropped_row_is_never_printed_as_a_class(shell):
    shell.write("train", "x,y\n0,EU\n1,EU\n8,NA\n9,NA\n")
    shell.write("new", 'x\n0\n""\n9\n')
    shell("fit train -o m")
    assert shell("predict m new").labels == ["EU", "?", "NA"]


def test_a_model_is_not_written_into_its_data(shell):
    (shell.folder / "parts").mkdir()
    assert "would be a part of the data" in shell.refusal("fit parts -o parts/0.parquet")


@pytest.mark.parametrize("model", [SVR(), NuSVR(C=1e4), LinearSVR(), SVR(C=1e4, quantile=0.8)])
def test_the_summary_of_a_regression_shows_its_training_error(model, tmp_path):
    weights = np.arange(60) % 3
    save(model.fit(AREA, PRICE, weights), tmp_path / "m")
    error = np.average((model.predict(AREA) - PRICE) ** 2, weights=weights) ** 0.5
    line = f"root mean squared {error:.6g}, R² {model.score(AREA, PRICE, weights):.4f}"
    assert line in str(model.summary())
    assert line in str(load(tmp_path / "m").summary())


def test_a_row_of_no_weight_has_no_part_in_the_scaling(shell):
    shell.write("train", "x,w,y\n0,1,a\n2,1,b\n1e9,0,b\n")
    shell("fit train --weight w --scale -o m")
    assert load(shell.folder / "m").scaling.centre.tolist() == [1]


@pytest.mark.parametrize("model", [LinearSVC(), LinearSVR(C=100)])
def test_gap_proves_a_linear_model_that_holds_no_rows(shell, model):
    y = PRICE // 200_000
    save(make_pipeline(StandardScaler(), model).fit(AREA, y), shell.folder / "m")
    shell.write_table("same", AREA, y)
    shell.write_table("reversed", AREA[::-1], y[::-1])
    shell.write_table("other", 2 * AREA, y)
    for line in ("gap m same", "gap m same --rigorous", "gap m reversed"):
        assert shell(f"{line} --json").json["certified"]
    assert "not the model's training data" in shell.refusal("gap m other")


@pytest.mark.parametrize("flags", ["--task one_class", "--task regression --weight w"])
def test_gap_passes_over_the_empty_rows_that_the_fit_did(shell, flags):
    shell.write("train", "x,w,y\n0,1,1\n,,\n2,3,4\n5,1,2\n7,2,9\n,,\n")
    shell(f"fit train --missing impute -o m {flags}")
    assert shell("gap m train --json").json["certified"]
