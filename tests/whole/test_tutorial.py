"""Runs docs/tutorial.md as it is written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from servers import ROOT_TOKEN

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text()


def blocks(language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.S))


def follow(script, folder, shared, **environment):
    (folder / "nhanes").symlink_to(shared / "data" / "nhanes")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"} | environment
    script = script.replace("cp -r ", "cp -r --no-preserve=mode ")  # the shared files are read-only
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


def check(folder, shared):
    table = pl.read_parquet(folder / "again.parquet")
    stata = pd.read_stata(folder / "nhanes.dta", convert_categoricals=False, columns=["non_hdl", "pooled_weight"])
    assert len(table) == 50_728 and table["RIDAGEYR"].max() == 80 and not table["RIDAGEYR"].has_nulls()
    assert_frame_equal(pl.from_pandas(stata), table["non_hdl", "pooled_weight"], check_dtypes=False)
    raw = pd.read_sas(shared / "data/nhanes/cycles/2001-2002/DEMO_B.xpt.gz", format="xport", encoding="latin-1")
    assert table.filter(source="2001-2002")["pooled_weight"].sum() == pytest.approx(raw["WTMEC4YR"].sum() * 4 / 10)
    lead = pl.read_csv(folder / "study" / "results.csv").filter(exposure="LBXBPB", subpopulation="all")
    assert lead["estimate"].item() > 0 and lead["q"].item() < 0.05
    return table


@pytest.mark.whole
def test_by_command_and_in_python(shared, tmp_path):
    follow(f"{blocks('sh')}\npython <<'END'\n{blocks('python')}\nEND", tmp_path, shared)
    by_command, in_python = check(tmp_path, shared), check(tmp_path / "python", shared)
    assert_frame_equal(in_python["non_hdl", "RIDAGEYR", "pooled_psu"], by_command["non_hdl", "RIDAGEYR", "pooled_psu"])
    assert pl.read_parquet(tmp_path / "fused.parquet")["BMXTRI"].count() == 9_254


@pytest.mark.cluster
def test_through_the_cluster(cluster, shared, tmp_path):
    configure = "plait admin configure pooled/plait.yaml -p pooled\nplait export"
    script = "mkdir pooled\n" + blocks("sh").replace("plait export", configure, 1)
    follow(script, tmp_path, shared, PLAIT_SERVER=cluster.url, PLAIT_TOKEN=ROOT_TOKEN)
    check(tmp_path, shared)
    assert pl.read_parquet(tmp_path / "fused.parquet")["BMXTRI"].count() == 9_254
    assert not (tmp_path / "pooled" / "plait.sqlite").exists()
