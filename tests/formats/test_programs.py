"""One small survey, laid out in each vendor's syntax."""

from pathlib import Path

import pytest

from plait.domain.errors import InputError
from plait.domain.missing import missing_codes

FOLDER = Path(__file__).parent / "programs"
DATA = FOLDER / "survey.dat"
ROWS = [("007", 1, "008.45", 34, 72.5), ("008", 2, "250.00", 99, 104.0), ("010", 9, "V70.0", 999, 68.25)]
LABELS = {"ID": "Person", "SEX": "Respondent's sex", "DX": "Diagnosis", "AGE": "Age in years", "WT": "Weight (kg)"}
SEX = {"1": "Male", "2": "Female", "9": "Don't know"}


def check(sources):
    ((rows, variables),) = sources.values()
    assert rows.rows() == ROWS
    assert {name: variable.label for name, variable in variables.items()} == LABELS
    assert variables["SEX"].levels == SEX
    assert missing_codes(variables["AGE"]) == {"998": "not stated", "999": "not stated"}
    return variables


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=repr)
@pytest.mark.parametrize("name", ["columns.sas", "pointers.sas", "list.sps", "infix.do", "ddi.xml"])
def test_a_program_cuts_and_labels_its_data(ingested, name, end):
    data, program = ((file.name, file.read_text().replace("\n", end)) for file in (DATA, FOLDER / name))
    variables = check(ingested([data], [program]))
    if name.endswith((".sas", ".sps")):
        assert variables["DX"].levels == {"008.45": "Infection; gut", "250.00": "Other", "V70.0": "Other"}


def test_a_dictionary_takes_its_value_labels_from_a_do_file(ingested):
    labels = 'label define sex_lbl 1 Male 2 Female 9 "Don\'t know"\nlabel def age_lbl 998 "Not stated" 999 "Not stated"'
    check(ingested([DATA], [("labels.do", labels), FOLDER / "infile.dct"]))


def test_one_sas_program_in_four_files_in_any_order(ingested):
    text = (FOLDER / "columns.sas").read_text()
    cuts = [0, text.index("data OUT"), text.index("label ID"), text.index("format SEX"), len(text)]
    names = ["formats.sas", "input.sas", "labels.sas", "assign.sas"]
    parts = [(name, text[start:end]) for name, start, end in zip(names, cuts, cuts[1:], strict=False)]
    check(ingested([DATA], parts))
    check(ingested([DATA], parts[::-1]))
    ((_, variables),) = ingested([], parts).values()
    assert variables["SEX"].levels == SEX


def test_spss_get_data_counts_from_zero(ingested):
    labels = (FOLDER / "list.sps").read_text().partition("VARIABLE LABELS")
    layout = (
        "GET DATA /TYPE=TXT /FILE='survey.dat' /FIXCASE=1 /ARRANGEMENT=FIXED /FIRSTCASE=1\n"
        " /VARIABLES= /1 ID 0-2 A3 SEX 3-3 F1.0 DX 4-9 A6 AGE 10-12 F3.0 WT 13-17 F5.2.\nCOMPUTE WT = WT / 100.\n"
    )
    check(ingested([DATA], [("read.sps", layout), ("labels.sps", "".join(labels[1:]))]))


def test_a_table_of_positions(ingested):
    layout = "Name,Start,Length,Type,Decimals\nID,1,3,char,\nSEX,4,1,num,\nDX,5,6,char,\nAGE,11,3,num,\nWT,14,5,num,2\n"
    assert ingested([DATA], [("layout.csv", layout)])["survey"][0].rows() == ROWS


def test_without_types_a_unit_makes_a_number(ingested):
    layout = "variable,start,end,unit\nID,1.0,3.0,\nSEX,4,4,\nDX,5,10,\nAGE,11,13,years\n"
    assert ingested([DATA], [("layout.csv", layout)])["survey"][0].rows() == [row[:4] for row in ROWS]


@pytest.mark.parametrize(
    ("name", "text", "variables"),
    [
        ("a.sas", "data a; infile x; input (q1-q3) (1.); run;", ["q1", "q2", "q3"]),
        ("a.sps", "DATA LIST /q1 TO q3 1-3.\n", ["q1", "q2", "q3"]),
        ("a.dct", "infix dictionary {\n q1 1 q2 2\n q3 3-3\n}\n", ["q1", "q2", "q3"]),
    ],
)
def test_lists_of_variables(ingested, name, text, variables):
    rows, _ = ingested([("a.dat", "123\n456\n")], [(name, text)])["a"]
    assert (rows.columns, rows.rows()) == (variables, [(1, 2, 3), (4, 5, 6)])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.sas", "data a; input ID 1-3 #2 SEX 1; run;", "several lines"),
        ("a.sas", "data a; input @1 ID pd3. @4 SEX 1.; run;", "informat pd3"),
        ("a.sas", "data a; input ID 1-3 DX 5-10; run;", "line 3, columns 5-10: DX is not a number"),
        ("a.sas", "data a;\ninput ID 1-3;\nlabel ID = 'Person", "line 3: the statement has no closing semicolon"),
        ("a.sas", "proc format; value f 1='a' 1='b';", "one code two labels"),
        ("a.sps", "DATA LIST RECORDS=2 /1 ID 1-3 /2 SEX 1.\n", "several lines"),
        ("a.sps", "DATA LIST /ID 1-3 SEX 40 DX 50-60.\n", "do not fit"),
        ("a.dct", 'infile dictionary {\n_column(1) ID %3f "Person"\n', "cut short"),
        ("a.do", "infix ID 3-1 using survey.dat", "must run upwards"),
    ],
)
def test_what_cannot_be_read_says_why(ingested, name, text, cause):
    with pytest.raises(InputError, match=cause):
        ingested([DATA], [(name, text)])


def test_fixed_width_data_needs_a_layout(ingested):
    with pytest.raises(InputError, match="Give its layout"):
        ingested([DATA])


@pytest.mark.parametrize("name", ["columns.sas", "pointers.sas", "list.sps", "infix.do"])
def test_a_program_saved_as_txt_is_known_by_its_content(ingested, name):
    check(ingested([DATA], [("program.txt", (FOLDER / name).read_text().replace(" ", "\N{NO-BREAK SPACE}"))]))


def test_a_stata_listing_names_its_value_labels(ingested):
    labels = ("labels.do", 'label define sex_lbl 1 Male 2 Female 9 "Don\'t know"')
    ((_, variables),) = ingested([], [FOLDER / "listing.txt", labels]).values()
    assert (variables["SEX"].levels, variables["AGE"].label) == (SEX, "Age in years")


def test_redcap_as_its_api_spells_it(ingested):
    ((_, variables),) = ingested([], [FOLDER / "redcap.csv"]).values()
    assert list(variables) == ["name", "sex", "pregnant", "drugs___1", "drugs____9"]
    assert [name for name, variable in variables.items() if variable.identifier] == ["name"]
    assert (variables["sex"].label, variables["sex"].levels) == ("Sex", {"1": "Male", "2": "Female, or other"})
    assert variables["pregnant"].universe == "[sex] = '2'"
