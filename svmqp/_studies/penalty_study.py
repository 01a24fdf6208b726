"""What a study of penalties found: its scores, and their paired differences."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import stdtrit

from svmqp._exceptions import InputError
from svmqp._penalties.penalties import Penalty
from svmqp._pickles import public
from svmqp._validation import number


@public
@dataclass(frozen=True, eq=False, repr=False)
class PenaltyStudy:
    """The result of `compare_penalties`. It prints as a table of mean scores.

    Attributes
    ----------
    penalties : tuple
        The checked penalties, each with its ``name`` and ``sigma``. That is NaN for a ``loss``.
    deltas, noise : ndarray
        The grid of δ and the shares of wrong labels, both rising.
    scoring : str
        The name of the score.
    scores : ndarray of shape (noise, penalties, deltas, folds)
        The held-out scores. NaN where F is so flat or so steep that no C gives that δ.
    Cs : ndarray of the same shape
        Each fit's own C. It is infinite where δ leaves no slack and the penalty only nears that
        model as C grows; the score is then the limit's.
    gaps : ndarray of the same shape
        Each fit's proven relative gap.
    """

    penalties: tuple[Penalty, ...]
    deltas: np.ndarray
    noise: np.ndarray
    scoring: str
    scores: np.ndarray
    Cs: np.ndarray
    gaps: np.ndarray
    _test_ratio: float = 0.0  # Held-out rows for each training row, on average.

    def to_frame(self) -> Any:
        """Tabulate the study, with the folds summarised.

        Returns
        -------
        pandas.DataFrame
            A row for each ``noise``, ``penalty`` and ``delta``, with ``sigma``, the median ``C``,
            the mean ``score``, its standard deviation ``std`` and the widest ``relative_gap``.
        """
        import pandas as pd

        return pd.DataFrame(
            {
                "noise": self.noise[at[0]],
                "penalty": self.penalties[at[1]].name,
                "sigma": self.penalties[at[1]].loss.sigma,
                "delta": self.deltas[at[2]],
                "C": np.median(self.Cs[at]),
                "score": self.scores[at].mean(),
                "std": self.scores[at].std(),
                "relative_gap": self.gaps[at].max(),
            }
            for at in np.ndindex(self.scores.shape[:-1])
        )

    def differences(self, confidence: float = 0.95) -> Any:
        """Set each penalty against each later one, fold by fold.

        Folds share training rows, so their scores are not independent. The interval is Student's,
        with Nadeau and Bengio's correction: over k folds, the variance of the mean is that of the
        differences times 1/k + (held-out rows)/(training rows).

        Parameters
        ----------
        confidence : float, default 0.95
            The level of each interval by itself. Among many, some will miss by chance.

        Returns
        -------
        pandas.DataFrame
            A row for each ``noise``, ``first`` and ``second`` penalty, and ``delta``. It has the
            mean ``difference``, the first's score less the second's, and its interval from ``low``
            to ``high``. One fold gives no bounds, and they are infinite.
        """
        import pandas as pd

        if not 0 < number("confidence", confidence) < 1:
            raise InputError(f"confidence must lie between 0 and 1, as 0.95 does: {confidence:g}.")
        folds, names = self.scores.shape[-1], [penalty.name for penalty in self.penalties]
        width = stdtrit(folds - 1, (1 + confidence) / 2) * np.sqrt(1 / folds + self._test_ratio)
        rows = []
        for share, scores in zip(self.noise, self.scores, strict=True):
            for i, j in combinations(range(len(names)), 2):
                for delta, apart in zip(self.deltas, scores[i] - scores[j], strict=True):
                    mean = apart.mean()
                    reach = width * apart.std(ddof=1) if folds > 1 else np.inf
                    rows.append(
                        (share, names[i], names[j], delta, mean, mean - reach, mean + reach)
                    )
        columns = ["noise", "first", "second", "delta", "difference", "low", "high"]
        return pd.DataFrame(rows, columns=columns)

    def __repr__(self) -> str:
        import pandas as pd

        rows = [(f"{share:.4g}", f"{delta:.3g}") for share in self.noise for delta in self.deltas]
        table = pd.DataFrame(
            self.scores.mean(axis=-1).transpose(0, 2, 1).reshape(len(rows), -1),
            pd.MultiIndex.from_tuples(rows, names=["noise", "δ"]),
            [penalty.name for penalty in self.penalties],
        )
        widest = np.fmax.reduce(self.gaps, axis=None)
        head = (
            f"Mean {self.scoring} on {self.scores.shape[-1]} held-out folds. "
            f"The widest proven gap is {widest:.0e}."
        )
        body = table.to_string(float_format="{:#.4g}".format, na_rep="no C")
        return "\n".join([head, body, *self._agreements()])

    def _agreements(self) -> Iterator[str]:
        for (i, first), (j, second) in combinations(enumerate(self.penalties), 2):
            apart = np.fmax.reduce(np.abs(self.scores[:, i] - self.scores[:, j]), axis=None)
            if first.loss == second.loss and not np.isnan(apart):
                found = f"differ by at most {apart:.0e}" if apart else "are equal"
                shared = "σ" if first.loss.is_power else "a loss"
                names = f"{first.name} and {second.name}"
                yield f"{names} share {shared}; their scores {found} on every fold."
