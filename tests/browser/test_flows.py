"""From files to a downloaded table, through `plait review` as a user starts it."""

import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from playwright.sync_api import expect

from browsers import clear_queue, downloaded, open_concept, plait_review
from plait import Project
from plait.synthetic import ITEMS, STUDIES, write_studies

pytestmark = pytest.mark.browser

POUND = 0.45359237


def convert(page, unit):
    page.get_by_label("Common unit").fill(unit)
    page.get_by_role("button", name="Convert").click()
    expect(page.locator(".preview .axis")).to_contain_text(unit)


def save_rules(page):
    page.get_by_role("button", name="Save rules").click()
    expect(page.locator("#toast")).to_contain_text("Rules saved")


def test_synthetic_studies_from_a_folder_to_a_table(visit, tmp_path):
    truth = write_studies(tmp_path / "studies")
    fact = {(s, item.name): f for f, items in ITEMS.items() for s, item in zip(STUDIES, items, strict=True) if item}
    with plait_review(tmp_path / "new", "--reviewer", "first") as address:
        page = visit(address)
        page.locator("input[webkitdirectory]").set_input_files(tmp_path / "studies")
        expect(page.get_by_label("Role of studies/codebook.csv")).to_have_value("codebook")
        assert "token" not in page.url
        page.get_by_role("button", name="Link these files").click()
        expect(page.locator("main")).to_contain_text("3 sources · 1,500 rows · 28 variables")

        page.keyboard.press("2")
        answered = clear_queue(page, lambda pair: "s" if fact[pair[:2]] == fact[pair[2:]] else "d")
        expect(page.get_by_text("The queue is clear")).to_be_visible()
        assert Project(tmp_path / "new").decisions()["reviewer"].to_list() == ["first"] * answered != []

        open_concept(page, "weight")
        convert(page, "lb")
        save_rules(page)
        table = pl.read_parquet(downloaded(page, "Export the table", tmp_path))
        assert "Methods" in downloaded(page, "Write the report", tmp_path).read_text()
    assert table.shape == (1500, 11)
    np.testing.assert_allclose(table["WT"].to_numpy(), truth["weight"].to_numpy() / POUND, atol=0.06)
    assert table["Q7"].to_list() == (truth["asthma"] + 1).to_list()
    assert table["SMOKE"].to_list() == (truth["smoking"] + 1).to_list()


def test_nhanes_from_its_files_to_a_table(visit, shared, tmp_path):
    folder, waves = shared / "data" / "nhanes", {"2005-2006": "D", "2017-2018": "J"}
    files = {folder / "cycles" / w / f"{t}_{letter}.xpt.gz": w for w, letter in waves.items() for t in ("DEMO", "BMX")}
    with plait_review(tmp_path / "nhanes") as address:
        page = visit(address)
        page.locator("input[type=file]").first.set_input_files(list(files))
        for file, wave in files.items():
            page.get_by_label(f"Source of {file.name}").fill(wave)
        page.get_by_role("button", name="Link these files").click()
        expect(page.locator("main")).to_contain_text("2 sources · 19,602 rows")

        page.keyboard.press("2")
        assert clear_queue(page, lambda pair: "s" if pair[1] == pair[3] else "d") > 0

        # Ages stop at 85 in the first wave and at 80 in the second.
        open_concept(page, "RIDAGEYR")
        expect(page.locator(".preview")).to_contain_text("values pile up at 80")
        page.get_by_label("New code in").first.fill("[80,inf]")
        page.keyboard.press("Enter")
        page.keyboard.type("80")
        expect(page.locator(".preview")).not_to_contain_text("values pile up")
        save_rules(page)
        open_concept(page, "BMXWT")
        convert(page, "lb")
        save_rules(page)
        table = pd.read_parquet(downloaded(page, "Export the table", tmp_path)).set_index("SEQN")

    def raw(name):
        own = (io.BytesIO(gzip.decompress(file.read_bytes())) for file in files if file.name.startswith(name))
        return pd.concat(pd.read_sas(each, format="xport") for each in own).set_index("SEQN").reindex(table.index)

    assert (len(table), raw("DEMO")["RIDAGEYR"].max()) == (19_602, 85)
    np.testing.assert_allclose(table["RIDAGEYR"], raw("DEMO")["RIDAGEYR"].clip(upper=80), atol=1e-9)
    np.testing.assert_allclose(table["BMXWT"], raw("BMX")["BMXWT"] / POUND, rtol=1e-6)
    np.testing.assert_allclose(table["BMXHT"], raw("BMX")["BMXHT"])
