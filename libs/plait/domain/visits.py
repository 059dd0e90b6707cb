"""The visit at which a variable was recorded, where its label or name says so."""

import re

from plait.domain.variable import Variable

VISIT_PHRASE = re.compile(
    r"[,(]?\s*\b(?:at |in )?"
    r"(?:(baseline)(?: visit)?|(?:visit|exam(?:ination)?|wave|round|cycle|year|yr) ?#?(\d+))\b\)?",
    re.I,
)
_VISIT_SUFFIX = re.compile(r"[_.](?:(baseline|bl)|(?:v|visit|w|wave|t|exam)_?(\d+))$", re.I)


def split_visit(variable: Variable) -> tuple[str, str]:
    """The variable's label (or name) without its visit, and the visit; "" when it names none."""
    for text, pattern in ((variable.label, VISIT_PHRASE), (variable.name, _VISIT_SUFFIX)):
        match = pattern.search(text)
        # ecg_v5, labelled "ECG lead V5", names a lead.
        if match and not (pattern is _VISIT_SUFFIX and match[0][1:].casefold() in variable.label.casefold().split()):
            subject = variable.label if variable.label and pattern is _VISIT_SUFFIX else pattern.sub(" ", text)
            return " ".join(subject.casefold().split()).strip(",-: "), str(int(match[2])) if match[2] else "baseline"
    return variable.label.casefold(), variable.time
