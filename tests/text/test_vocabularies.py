import gzip

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from notes import groups
from plait import InputError
from plait.formats.vocabularies import read_vocabulary
from plait.matching.synonyms import Finder, tidied, unambiguous
from plait.matching.wording import preferred
from servers import remote

RF2 = "id effectiveTime moduleId active conceptId languageCode typeId term caseSignificanceId".replace(" ", "\t")
for row in (
    "1|20020131|0|1|7|en|900000000000003001|Fever (finding)|0",
    "2|20020131|0|1|7|en|900000000000013009|PX - Pyrexia|0",
    "3|20090131|0|0|7|en|900000000000013009|Ague|0",
    "3|20020131|0|1|7|en|900000000000013009|Ague|0",
):
    RF2 += "\r\n" + row.replace("|", "\t")

FILES = {
    "a.obo": '[Term]\nname: Fever ! hot\nsynonym: "Pyrexia" EXACT []\nsynonym: "PX" EXACT ABBREVIATION []\n'
    'synonym: "Ague" NARROW []\n\n[Term]\nname: Ague\nis_obsolete: true\n\n[Typedef]\nname: part of\n',
    "radlex.owl": '<?xml version="1.0"?><!DOCTYPE r [<!ENTITY rid "http://example.org/rid#">]><rdf:RDF>'
    '<owl:Class rdf:about="&rid;RID1234"><rdfs:label>RID1234</rdfs:label><r:Synonym>Pyrexia</r:Synonym></owl:Class>'
    '<rdf:Description rdf:about="&rid;RID1234"><r:Preferred_name xml:lang="en">Fever</r:Preferred_name>'
    "<r:Acronym>PX</r:Acronym></rdf:Description></rdf:RDF>",
    "functional.owl": "<Ontology xmlns='x'>"
    + "".join(
        f'<AnnotationAssertion><AnnotationProperty abbreviatedIRI="{name}"/><IRI>#f</IRI><Literal>{text}</Literal>'
        "</AnnotationAssertion>"
        for name, text in (("rdfs:label", "Fever"), ("skos:altLabel", "Pyrexia"), ("skos:altLabel", "PX"))
    )
    + "</Ontology>",
    "a.ttl": "@prefix s: <http://www.w3.org/2004/02/skos/core#> ."
    '<x:f> s:prefLabel "Fever"@en; s:altLabel "Pyrexia", "PX" .',
    "sct2_Description_Full-en_INT.txt": RF2,
    "Loinc.csv": '"LOINC_NUM","COMPONENT","STATUS","SHORTNAME","LONG_COMMON_NAME","DisplayName"\n'
    '"1-1","Temp","ACTIVE","PX","Fever","Pyrexia"\n"2-2","Temp","DEPRECATED","Ague","Fever",""\n',
    "bioportal.csv": "Class ID,Preferred Label,Synonyms,Obsolete\n1,Fever,Pyrexia|PX,false\n2,Ague,,true\n",
    "own.CSV": "\ufeffOur words\n\nAbbreviation;Term\npx;fever\n;\nPYREXIA;Fever\n",
}


def synonyms(given):
    return dict(unambiguous(tidied(read_vocabulary(given))).iter_rows())


@pytest.mark.parametrize("name", FILES)
def test_formats(name, tmp_path):
    (plain := tmp_path / name).write_text(FILES[name], "utf-8", newline="")
    (packed := tmp_path / f"{name}.gz").write_bytes(gzip.compress(plain.read_bytes()))
    assert synonyms(plain) == synonyms(packed) == dict.fromkeys(["fever", "pyrexia", "px"], "fever")


def test_one_ontology_as_obo_and_as_owl(shared):
    obo, owl = (synonyms(shared / "samples/text" / name) for name in ("symp.obo", "symp.owl"))
    assert obo == owl
    assert obo["pyrexia"] == "fever"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "code,text\n1,x\n", "needs a column `term`"),
        ("a.obo", "format-version: 1.2\n", "no terms in use"),
        ("a.owl", "Prefix(:=<x>)", "neither RDF/XML"),
        ("a.owl", '<!DOCTYPE r [<!ENTITY a "&b;&b;">]><r/>', "uses an entity"),
        ("a.txt", "id\teffectiveTime\tactive\n1\t2\t1\n", "sct2_Description"),
        ("a.pdf", "%PDF", "not a vocabulary"),
        ("absent.obo", None, "cannot be opened"),
    ],
)
def test_bad_files(project, tmp_path, name, text, cause):
    if text:
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        project.link({"a": pl.DataFrame({"x": [1]})}, vocabularies=tmp_path / name)


def test_the_longest_whole_phrase_wins_and_doubtful_synonyms_do_nothing():
    known = {"cold": "coryza", "cold sore": "herpes", "ms": "multiple sclerosis", "age": "acute gastroenteritis"}
    rows = [*known.items(), ("MS", "mitral stenosis"), ("sore", "ulcer"), ("ulcer", "wound")]
    entries = unambiguous(tidied(pl.DataFrame(rows, ["synonym", "term"], orient="row")))
    text = "Age, MS: Cold-sore, cold cold; scolding ulcer"
    (found,) = Finder(entries, pl.Series([text])).found()
    assert preferred(text, found) == "Age, MS: herpes, coryza coryza; scolding ulcer"


def test_a_vocabulary_links_and_names_is_remembered_and_can_be_forgotten(project, server, tmp_path):
    (file := tmp_path / "terms.csv").write_text("term,synonym\ngrip strength,zorb|qx score\nwalking speed,blet|vim\n")
    books = {"a": ["zorb", "blet"], "b": ["vim", "QX_score"]}
    first, second = (pl.DataFrame({"source": source, "variable": names}) for source, names in books.items())
    hosted = remote(server.url)
    for each in (project, hosted):
        each.link(codebooks={"a": first}, vocabularies=file)
        each.link(codebooks={"b": second})
    assert groups(project) == {frozenset({"a:zorb", "b:QX_score"}), frozenset({"a:blet", "b:vim"})}
    assert set(project.schema()["name"]) == {"grip_strength", "walking_speed"}
    assert_frame_equal(hosted.schema(), project.schema())
    project.link(forget_vocabularies=True)
    assert not groups(project)
