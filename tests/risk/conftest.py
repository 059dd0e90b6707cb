import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def survey():
    """Clustered and unevenly weighted. `planted` raises both responses over the age of 50 and lowers them below."""
    random, rows = np.random.default_rng(0), 3000
    cluster, age = random.integers(0, 80, rows), random.uniform(20, 80, rows)
    planted = random.normal(size=rows)
    signal = np.where(age > 50, planted, -planted) + 0.01 * (age - 50) + random.normal(0, 0.2, 80)[cluster]
    return pl.DataFrame(
        {
            "stratum": cluster // 2,
            "psu": cluster % 2,
            "weight": random.lognormal(0, 0.5, rows),
            "age": age,
            "bmi": random.normal(27, 5, rows),
            "sex": random.choice(["F", "M"], rows),
            "planted": planted,
            "inert": random.lognormal(size=rows),
            "y": 0.6 * signal + random.normal(size=rows),
            "ill": random.logistic(size=rows) < 1.5 * signal,
        }
    )


@pytest.fixture(scope="session")
def plan():
    """A small grid, to keep the tests quick."""
    return {
        "design": {"strata": "stratum", "psu": "psu", "weight": "weight"},
        "response": "y",
        "controls": {"numeric": ["age", "bmi"], "categorical": ["sex"]},
        "exposures": [{"columns": ["planted", "inert"]}],
        "lambda_d": [0.01, 0.001],
        "lambda_w": [0.01],
        "steps": 250,
    }
