"""A name for merged fields, by the steps of Deshpande et al. (2023)."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

_NAMING_TERMS = 3


@dataclass(frozen=True)
class Field:
    name: str  # its words in lower case; empty if it only has a number
    top_terms: Collection[str]
    term: str = ""  # a vocabulary's preferred term for the whole name


def name_for(fields: Sequence[Field], top_terms: Sequence[str]) -> str:
    """A name that fields share; then that of the one with most of the `top_terms`; then one that a vocabulary has.

    The paper draws lots at the end; here the alphabet decides. Where no field has a name, the top terms make one.
    """
    named = sorted((field for field in fields if field.name), key=lambda field: field.name)
    if not named:
        return " ".join(top_terms[:_NAMING_TERMS])
    uses, merged = Counter(field.term or field.name for field in named), set(top_terms)
    best = max(named, key=lambda f: (uses[f.term or f.name], len(merged.intersection(f.top_terms)), bool(f.term)))
    return best.term or best.name
