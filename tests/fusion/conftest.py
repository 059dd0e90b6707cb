import numpy as np
import polars as pl
import pytest


@pytest.fixture
def files():
    """A recipient with y and a donor with z and smoker, which are independent given age and sex."""
    rng = np.random.default_rng(0)

    def people(n):
        age, male = rng.uniform(20, 80, n).round(1), rng.random(n) < 0.5
        return pl.DataFrame(
            {
                "age": age,
                "sex": np.where(male, "male", "female"),
                "noise": rng.normal(size=n),
                "y": 20 + 0.1 * age + rng.normal(0, 2, n),
                "z": 150 + 0.5 * age - 20 * male + rng.gamma(4, 8, n),
                "smoker": np.where(rng.random(n) < 0.1 + 0.4 * male, "yes", "no"),
            }
        )

    return people(600).drop("z", "smoker"), people(900).drop("y")
