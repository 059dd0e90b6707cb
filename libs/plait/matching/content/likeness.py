"""How alike every two fields are, on each count. Rows and columns of each matrix are fields."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plait.domain.encoding import Encode, Vectors
from plait.domain.lexicon import STOP_WORDS
from plait.domain.variable import Variable
from plait.matching.content.sketch import Sketch
from plait.matching.views import Rows, scale_rows, term_matrix, unit
from plait.matching.wording import plain

Matrix = NDArray[np.floating[Any]]

_PRIOR_FIELDS = 2
# What clinical text is like on average, for a project whose own fields are too few to say. Made up for the purpose.
_ANY_NOTES = (
    "Cough and fever for three days.", "A 54-year-old woman presents with worsening abdominal pain.",
    "Hypertension and type 2 diabetes.", "Aspirin 75 mg daily.", "She does not smoke and lives with her husband.",
    "The abdomen is soft and not tender.", "CT shows a mass in the left kidney.", "Acute appendicitis.",
    "Start antibiotics and follow up in two weeks.", "Denies headache, nausea or weight loss.",
    "Hemoglobin and creatinine are within normal limits.", "The tumor was resected without complications.",
    "No known allergies.", "This rare disease mostly affects young adults.", "Sections show chronic inflammation.",
    "Discharged in good condition.",
)  # fmt: skip
_SHARED_TERMS = 4096
_NUMBERED = re.compile(r"(\D*?)[\W_]*\d+")
_PLACEHOLDERS = frozenset(("", "field", "col", "column", "var", "variable", "unnamed", "text", "section", "v", "x"))


def meanings(sketches: Sequence[Sketch], source: Rows, encode: Encode) -> Vectors:
    vectors, usual = np.array([sketch.meaning for sketch in sketches], np.float32), encode(_ANY_NOTES).mean(axis=0)
    # A field's mean lies further along that direction than single sentences do.
    usual *= (vectors @ usual).mean() / (usual @ usual)
    return unit(_centred(vectors - usual, source))


def _centred(vectors: Vectors, source: Rows) -> Vectors:
    """Without what a source's fields have in common: its specialty, its dialect, its patients.

    The mean of one or two fields is mostly those fields, so it is drawn to the project's mean, and that to zero.
    """
    overall = vectors.sum(axis=0) / (len(vectors) + len(_ANY_NOTES))
    found = vectors.copy()
    for own in (source == place for place in np.unique(source)):
        found[own] -= (vectors[own].sum(axis=0) + _PRIOR_FIELDS * overall) / (own.sum() + _PRIOR_FIELDS)
    return found


def term_vectors(sketches: Sequence[Sketch], *, by_rarity: bool) -> Any:
    matrix = term_matrix([sketch.terms for sketch in sketches])[0].sqrt()
    if by_rarity:
        matrix.data *= np.log1p(len(sketches) / np.bincount(matrix.indices)[matrix.indices])
    return scale_rows(matrix, 2)


def by_terms(sketches: Sequence[Sketch], source: Rows) -> Matrix:
    matrix = term_vectors(sketches, by_rarity=True)
    uses = np.bincount(matrix.indices, minlength=matrix.shape[1])
    shared = matrix[:, np.argsort(-uses, kind="stable")[:_SHARED_TERMS]].toarray()
    rest = np.maximum(1 - (shared**2).sum(axis=1), 1e-6)
    shared = _centred(shared, source)
    shared /= np.sqrt((shared**2).sum(axis=1) + rest)[:, None]
    return np.asarray(shared @ shared.T, np.float32)


def by_style(sketches: Sequence[Sketch]) -> Matrix:
    from scipy.spatial.distance import cdist  # slow to import, and most projects have no text

    styles = np.array([sketch.style for sketch in sketches])
    return np.asarray(np.exp(-cdist(styles, styles)), np.float32)


def name_vectors(names: Sequence[str], encode: Encode) -> Vectors:
    """Initials stand for the name of another field that they spell: ROS for a review of systems."""
    spelled: dict[str, Counter[str]] = {}
    for name in names:
        words = name.split()
        for kept in (words, [word for word in words if word not in STOP_WORDS]) if len(words) > 1 else ():
            spelled.setdefault("".join(word[0] for word in kept), Counter())[name] += 1
    vectors = encode([max(spelled[name], key=spelled[name].__getitem__) if name in spelled else name for name in names])
    named = vectors.any(axis=1, keepdims=True)
    return unit(vectors - named * vectors.sum(axis=0) / (named.sum() + _PRIOR_FIELDS))


def are_nameless(variables: Sequence[Variable]) -> NDArray[np.bool_]:
    """Whether a name only numbers its column, as field_7 does, and no label says more."""
    stems = [
        (v.source, match[1].casefold())
        if (match := _NUMBERED.fullmatch(v.name)) and plain(v.label + v.question) in ("", plain(v.name))
        else None
        for v in variables
    ]
    uses, sizes = Counter(stems), Counter(variable.source for variable in variables)
    return np.array([bool(s and (s[1] in _PLACEHOLDERS or uses[s] > max(sizes[s[0]] / 2, 1))) for s in stems])
