import json

import pytest

CASES = [
    {"id": "007", "note": {"history": "Cough, no fever"}, "tags": ["a", "b"], "age": 61},
    {"id": "010", "note": {"history": None, "plan": "Rest"}, "tags": [], "age": 47},
]
TABLE = {
    "id": ["007", "010"],
    "note.history": ["Cough, no fever", None],
    "tags": ["a; b", None],
    "age": [61, 47],
    "note.plan": [None, "Rest"],
}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps(CASES, indent=1)),
        ("a.json", "\N{BYTE ORDER MARK}" + json.dumps({"version": 2, "cases": CASES})),
        ("a.jsonl", "\r\n\r\n".join(map(json.dumps, CASES))),
        ("a.json", "\n".join(map(json.dumps, CASES))),
    ],
    ids=["list", "wrapped", "lines", "lines named json"],
)
def test_json_as_it_comes(read, name, text):
    assert read(text, name)[0].to_dict(as_series=False) == TABLE


def test_cases_by_their_id(read):
    assert read('{"x": {"age": 1}, "y": {"age": 2}}', "a.json")[0].rows() == [("x", 1), ("y", 2)]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_one_case_with_a_list_in_it_keeps_its_own_fields(read, name):
    case = {"id": "7", "history": "Cough", "images": [{"view": "PA"}, {"view": "lateral"}]}
    rows, _ = read(json.dumps(case if name == "a.jsonl" else [case]), name)
    assert rows.rows() == [(7, "Cough", "PA; lateral")]


def test_a_folder_of_reports_names_sections_by_their_label(ingested):
    report = '<r xmlns="urn:x"><id>{}</id><s label="History">{}</s><s label="Plan">Rest <b>now</b></s></r>'
    rows, _ = ingested([(f"reports/{n}.xml", report.format(f"0{n}", text)) for n, text in enumerate(["Cough", ""])])[
        "reports"
    ]
    assert rows.to_dict(as_series=False) == {
        "file": ["0.xml", "1.xml"],
        "id": ["00", "01"],
        "History": ["Cough", None],
        "Plan": ["Rest now"] * 2,
    }


def test_one_xml_file_of_many_cases(read):
    rows, _ = read("<all><case><id>1</id><t>a</t></case><case><id>2</id><t>b</t></case></all>", "a.xml")
    assert rows.rows() == [(1, "a"), (2, "b")]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", '{"a": 1}\n{"a": "SECRET', "line 2: is cut short"),
        ("a.json", '[{"a": 1, "a": "SECRET"}]', "one key twice"),
        ("a.json", '["SECRET"]', "case 1: is not an object"),
        ("a.json", "[]", "holds no case"),
        ("a.json", r'[{"a": "\ud800"}]', "half a Unicode character"),
        ("a.xml", "<a>\n<b>SECRET</a>", "line 2: is cut short or is not valid XML"),
    ],
)
def test_bad_collections(refusal, name, text, cause):
    assert cause in refusal(text, name)
