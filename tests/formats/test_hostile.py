"""Damaged and oversized files give an InputError, and nothing else."""

import gzip
import json
import os
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from plait.domain.errors import InputError
from plait.formats import open_codebook, read_table

FOLDER = Path(__file__).parent / "programs"
ROUNDS = int(os.environ.get("PLAIT_FUZZ_ROUNDS", "60"))
PIECES = [
    *"\"';./*-()=<>{}[]$@#%,|\\\n\r\t\0 019e\N{SUPERSCRIPT TWO}\N{ARABIC-INDIC DIGIT ONE}",
    "/*",
    "9" * 30,
    " to ",
]
CODEBOOKS = {path.name: path.read_text() for path in sorted(FOLDER.iterdir()) if path.suffix != ".dat"} | {
    "own.csv": "variable,label,levels,mean,start,end\nsex,Sex,1=Male; 2-4=Other,1.5,1,1\nb,B,{},,2,3\n",
    "long.csv": "Name,Label,Code,Value label,Missing\nsex,Sex,1,Male,\n,,7 to 9,Refused,1\n",
    "gap.xml": '<data_table id="pht1.v1"><variable><name>a</name><value code="1">Yes</value>'
    '<total><stats><stat n="2" mean="1.5"/></stats></total></variable></data_table>',
}
TABLES = {
    "a.json": json.dumps({"cases": [{"a": 1, "b": {"c": [1.5, True]}}, {"a": "2020-01-02", "d": None}]}),
    "a.xml": '<all><c n="1"><s label="A">x</s><t>1</t></c><c n="2"><s label="B"/><t>2</t></c></all>',
    "a.csv": 'id,when,note\n007,2020-01-02,"a, b"\n8,2020-01-03,1.5\n',
    "survey.dat": (FOLDER / "survey.dat").read_text(),
}


def damaged(text):
    chance = random.Random(text)
    for _ in range(ROUNDS):
        changed = text
        for _ in range(chance.randint(1, 3)):
            at, start = chance.randrange(len(changed) + 1), chance.randrange(len(text))
            piece = chance.choice(["", chance.choice(PIECES), chance.choice(PIECES), text[start : start + 20]])
            changed = changed[:at] + piece + changed[at + chance.choice([0, 0, 1, 1, 1, 5, 10_000]) :]
        yield changed


def refusals(path, text, read):
    for changed in damaged(text):
        path.write_text(changed, newline="")
        try:
            read(path)
        except InputError as error:
            yield str(error)


@pytest.mark.parametrize("name", CODEBOOKS)
def test_damaged_codebooks(tmp_path, name):
    messages = list(refusals(tmp_path / name, CODEBOOKS[name], open_codebook))
    assert messages
    assert all(name in message for message in messages)


@pytest.mark.parametrize("name", TABLES)
def test_damaged_tables(tmp_path, name):
    layout = open_codebook(FOLDER / "list.sps").layout if name.endswith(".dat") else ()
    messages = list(refusals(tmp_path / name, TABLES[name], lambda path: read_table(path, tmp_path / "out", layout)))
    assert messages
    assert all(name in message for message in messages)


def gzip_bomb(path):
    path.write_bytes(gzip.compress(b"0" * (16 << 20)) * 640)  # 10 GB


def workbook_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book, book.open("xl/sharedStrings.xml", "w") as part:
        for _ in range(300):
            part.write(b" " * (1 << 20))


def laughs(path):
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    path.write_text(f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a><b>&e11;</b></a>')


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits on a process")
@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.csv.gz", gzip_bomb, "over 300 times its size"),
        ("a.xlsx", workbook_bomb, "over 300 times its size"),
        ("a.xml", laughs, "uses an entity"),
        ("a.json", lambda path: path.write_text("[" * 10_000_000), "nested over 100 deep"),
    ],
)
def test_bombs_are_refused_within_a_gigabyte_and_twenty_cpu_seconds(tmp_path, name, write, cause):
    write(tmp_path / name)
    capped = ["bash", "-c", 'ulimit -t 20 -d 1000000 -f 1000000; exec "$@"', "-", sys.executable]
    few_threads = os.environ | {"POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "2"}  # their stacks count too
    done = subprocess.run(
        [*capped, "-m", "plait", "link", name],
        cwd=tmp_path,
        env=few_threads,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2 and cause in done.stderr, done.stderr
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY x "SECRET"><!ENTITY y "&x;&x;">]><a><b>&y;</b></a>', "uses an entity"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY x SYSTEM "other.txt">]><a><b>&x;</b></a>', "uses an entity"),
        ("a.xml", '<!DOCTYPE a SYSTEM "other.dtd"><a><b>&x;</b></a>', "uses an entity"),
        ("a.xml", "<a>" * 100_000, "nested over 100 deep"),
        ("a.json", "[" * 100_000, "nested over 100 deep"),
        ("a.json", '{"a":' * 200 + "1" + "}" * 200, "nested over 100 deep"),
    ],
    ids=lambda text: text[:20],
)
def test_entities_and_deep_nesting(refusal, name, text, cause):
    assert cause in refusal(text, name)


def test_a_short_program_cannot_stand_for_endless_work(tmp_path):
    (path := tmp_path / "a.sps").write_text("missing values " + "a1 to a99999 " * 2000 + "(9).")
    with pytest.raises(InputError, match="over 1,000,000 variables"):
        open_codebook(path)
