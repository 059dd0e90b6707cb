"""Runs each page's examples as they are written, on made-up files with the names that they use."""

import itertools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

import plait
from notes import clinics
from plait.adapters.project_folder import parse_settings
from plait.synthetic import write_studies
from servers import ROOT_TOKEN

pytestmark = pytest.mark.whole

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|python|yaml)\n(.*?)^```", re.S | re.M)
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if BLOCK.search(page.read_text())]
PAGES.remove(ROOT / "docs" / "tutorial.md")  # it needs real data, and has a test of its own
NOT_RUN = (
    "make demo",  # CI runs the same commands
    "coder",  # a model that CI cannot download
)
# These two would wait for a person, so only their options are checked.
SHELL = 'plait() { case $1 in review|serve) command plait "$@" --help;; *) command plait "$@";; esac; }\n'


def studies(folder):
    write_studies(folder / "waves")
    shutil.move(folder / "waves" / "codebook.csv", folder)
    for name in ("cohorts", "data"):
        shutil.copytree(folder / "waves", folder / name)
    shutil.copy(folder / "codebook.csv", folder / "dictionary.csv")
    (folder / "wanted.csv").write_text("source,variable,label,unit\nwanted,mass,Body weight,kg\n")


def linked(folder):
    studies(folder)
    (project := plait.Project(folder / "P")).link(folder / "waves", folder / "codebook.csv")
    project.decide(pl.DataFrame({"concept": [project.search("weight")["concept"][0]], "new_name": ["BMI"]}))


def queued(folder):
    studies(folder)
    row = "synthetic_1995,WT,synthetic_2005,WEIGHT,same"
    (folder / "queue.csv").write_text(f"source_a,variable_a,source_b,variable_b,verdict\n{row}\n")


def on_a_server(folder):
    studies(folder)
    (folder / "wave1.csv").write_text("id,age\n1,40\n2,50\n")


def people(rows, seed):
    random = np.random.default_rng(seed)
    columns = {"age": random.integers(20, 80, rows), "sex": random.integers(1, 3, rows)}
    return pl.DataFrame(columns | {name: random.normal(90, 9, rows) for name in ("waist", "cholesterol", "LBXGH")})


def two_files(folder):
    survey, exams = people(200, 1).drop("cholesterol", "LBXGH"), people(300, 2)
    survey.write_csv(folder / "survey.csv")
    exams.write_csv(folder / "exams.csv")
    plait.Project(folder / "plait-project").link({"2003-2004": survey, "2005-2006": exams})


def like_nhanes(folder):
    """Every column that the page and the example study name. The first exposure matters only for the old."""
    (folder / "examples").mkdir()
    example = yaml.safe_load((ROOT / "examples" / "total-cholesterol.yaml").read_text())
    (folder / "examples" / "total-cholesterol.yaml").write_text(yaml.safe_dump(example | {"cadres": [1]}))
    random, rows = np.random.default_rng(0), 1500
    names = set(re.findall(r"\b[A-Z][A-Z_0-9]{4,}\b", str(example)))
    table = pl.DataFrame({name: random.lognormal(size=rows) for name in sorted(names)})
    coded = ("SMQ020", "SMQ040", "ALQ101", "RIAGENDR", "DMDMARTL", "DMDEDUC2", "SDMVPSU")
    age = random.integers(20, 80, rows)
    table = table.with_columns(
        **{name: random.integers(1, 3, rows) for name in coded},
        id=np.arange(rows),
        RIDAGEYR=age,
        SDMVSTRA=random.integers(1, 40, rows),
        LBXGH=5.7 + np.sign(age - 50) * table["LBXBPB"].log().to_numpy() + random.normal(0, 0.5, rows),
    )
    for name in ("table", "nhanes"):
        table.write_parquet(folder / f"{name}.parquet")
    table.head(5).write_csv(folder / "new.csv")
    plait.Project(folder / "plait-project").link({"survey": table})
    other = {
        "response": "LBXTC",
        "controls": {"numeric": ["RIDAGEYR"]},
        "exposures": [{"columns": ["LBXBPB"]}],
        "cadres": [1],
    }
    plait.study(other, folder / "other", data=table)


def notes(folder):
    (_, east), (_, north), (_, west) = clinics().items()
    for name in ("notes", "reports"):
        (folder / name).mkdir()
    east.write_csv(folder / "notes" / "east.csv")
    north.write_ndjson(folder / "cases.jsonl")
    west.write_csv(folder / "new_clinic.csv")
    for number, (seen, said) in enumerate(west.rows()):
        (folder / "reports" / f"{number}.xml").write_text(f"<r><findings>{seen}</findings><story>{said}</story></r>")
    (folder / "ours.csv").write_text("term,synonym\nFindings,Observation\n")
    term = '<owl:Class rdf:about="x"><rdfs:label>Fever</rdfs:label><r:Synonym>Pyrexia</r:Synonym></owl:Class>'
    (folder / "radlex.owl").write_text(f'<?xml version="1.0"?><rdf:RDF>{term}</rdf:RDF>')


def reworded(folder):
    parts = itertools.product(("knee", "hip", "neck", "back", "wrist", "ankle"), ("pain", "injury", "surgery", "rash"))
    gold = pl.DataFrame(
        {"concept": f"{part}_{what}", "source": source, "variable": f"{source}{number}", "label": label}
        for number, (part, what) in enumerate(parts)
        for source, label in (("a", f"{part} {what}"), ("b", f"Has had {what} of the {part}"))
    )
    gold.write_csv(folder / "gold.csv")
    (project := plait.Project(folder / "plait-project")).link(codebooks=gold.drop("concept"))
    project.decide(gold.with_columns(verdict=pl.lit("same")))


FILES = {
    "README": studies,
    "linking": studies,
    "sonar": queued,
    "api": on_a_server,
    "fusion": two_files,
    "studies": like_nhanes,
    "free-text": notes,
    "training": reworded,
    **dict.fromkeys(("rules", "exporting", "crosswalks", "review"), linked),
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples(page, tmp_path, request):
    FILES.get(page.stem, lambda _: None)(tmp_path)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    text = page.read_text()
    if page.stem == "api":
        environment |= {"PLAIT_SERVER": request.getfixturevalue("server").url, "PLAIT_TOKEN": ROOT_TOKEN}
        text = re.sub(r"^export PLAIT_SERVER.*\n", "", text, flags=re.M)
    for language, block in BLOCK.findall(text):
        if language == "yaml" and page.stem == "studies":
            (tmp_path / "study.yaml").write_text(block)
        elif language == "yaml":
            parse_settings(block.encode(), page.name)
        elif not any(words in block for words in NOT_RUN):
            command = (
                ["bash", "-eo", "pipefail", "-c", SHELL + block] if language == "sh" else [sys.executable, "-c", block]
            )
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
            assert done.returncode == 0, f"{block}\n{done.stderr}"


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            if heading:
                titles = re.findall(r"^#+ (.*)", file.read_text(), re.M)
                assert heading in [re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles], (
                    page.name,
                    heading,
                )
