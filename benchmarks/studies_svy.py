"""The peer's side of studies.py, run in an environment of its own. Prints times and answers as JSON."""

import json
import sys
from time import perf_counter, process_time

import polars as pl
import svy


def regressions(table: pl.DataFrame, plan: dict) -> dict[str, tuple[float, float]]:
    controls, response, design = plan["controls"], plan["response"], plan["design"]
    shared = [response, design["strata"], design["psu"], *controls["numeric"], *controls["categorical"]]
    terms = [*controls["numeric"], *map(svy.Cat, controls["categorical"])]
    answers = {}
    for group in plan["exposures"]:
        weight = group["weight"]
        own = table.select(*shared, pl.col(weight).fill_null(0), pl.col(group["columns"]).log())
        sample = svy.Sample(own, svy.Design(stratum=design["strata"], psu=design["psu"], wgt=weight))
        for name in group["columns"]:
            term = sample.glm.fit(response, x=[name, *terms]).coefs[1]
            answers[name] = (term.est, term.se)
    return answers


if __name__ == "__main__":
    plan = json.load(sys.stdin)
    table, times = pl.read_parquet(plan["data"]), []
    for _ in range(3):
        wall, cpu = perf_counter(), process_time()
        answers = regressions(table, plan)
        times.append((perf_counter() - wall, process_time() - cpu))
    json.dump({"times": min(times), "answers": answers}, sys.stdout)
