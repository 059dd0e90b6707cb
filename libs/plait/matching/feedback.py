"""What a project's own verdicts teach about how far each evidence can be trusted in it."""

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.floating]

_SPREAD = 0.1  # before any verdict, how far an evidence's weight is expected to lie from the shipped one


def corrections(logit: _Floats, evidence: _Floats, same: NDArray[np.bool_]) -> _Floats:
    """What to add to the log-odds per unit of each evidence, and last to all of them: Bayesian logistic regression."""
    x = np.c_[evidence, np.ones(len(logit))]
    found, prior = np.zeros(x.shape[1]), np.diag([_SPREAD**-2] * evidence.shape[1] + [0.5])
    # The curvature's upper bound in place of Newton's exact one, which can overshoot after a surprising verdict.
    step = np.linalg.inv(x.T @ x / 4 + prior)
    for _ in range(30):
        found += step @ (x.T @ (same - 1 / (1 + np.exp(-np.clip(logit + x @ found, -30, 30)))) - prior @ found)
    return found
