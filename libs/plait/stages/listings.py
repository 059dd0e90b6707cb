"""The tables that `plait show` prints and that an export has beside it."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import groupby

import polars as pl

from plait.domain.decision import Decision
from plait.domain.rule import OTHER, Rule
from plait.domain.source import Source
from plait.domain.summary import Summary
from plait.domain.variable import code_text
from plait.stages.candidates import SCHEMA
from plait.stages.harmonize import Column, Harmonization

EDITABLE = ("harmonized_code", "harmonized_label", "missing_reason", "factor", "offset", "unit", "status")
_SHOWN_LEVELS = 12


def _text_table(columns: str, rows: Iterable[Sequence[object]], /, **types: type[pl.DataType]) -> pl.DataFrame:
    schema = {name: types.get(name, pl.String) for name in columns.split()}
    return pl.DataFrame(list(rows), schema=schema, orient="row")


def summary(listed: Sequence[Source], state: Harmonization) -> Summary:
    stacked = [column for column in state.columns if len(column.rows) > 1]
    return Summary(
        sources=len(listed),
        rows=sum(source.rows for source in listed),
        variables=len(state.variables),
        concepts=sum(len(rows) > 1 for rows in state.concepts.members.values()),
        stacked=sum(len(column.rows) for column in stacked),
        columns=len(state.columns),
        queued=len(state.open_candidates),
        needing_rules=sum(
            len(rows) - len(state.column_of[rows[0]].rows) for rows in state.named(state.accepted).values()
        ),
        proposed_rules=sum(
            rule.status == "proposed" for column in stacked for own in column.draft.rules for rule in own
        ),
        lapsed=len(state.lapsed),
    )


def sources(listed: Sequence[Source], state: Harmonization) -> pl.DataFrame:
    counts = {name: len(list(group)) for name, group in groupby(variable.source for variable in state.variables)}
    rows = ((s.name, s.time, s.rows, counts[s.name], *map(", ".join, (s.key, s.files, s.codebooks))) for s in listed)
    return _text_table("source time rows variables key files codebooks", rows, rows=pl.Int64, variables=pl.Int64)


def concepts(state: Harmonization, *, accepted: bool = False) -> pl.DataFrame:
    approved = {row for pair in state.same for row in pair}
    rows = []
    for name, members in state.named(state.accepted if accepted else state.concepts).items():
        for row in sorted(members) if len(members) > 1 or not accepted else ():
            variable, column, group = state.variables[row], state.column_of[row], state.accepted.of[row]
            if len(state.accepted.members[group]) > 1 and group == state.accepted.of[members[0]]:
                status = "approved" if row in approved else "accepted"
            else:
                status = "proposed" if len(members) > 1 else "single"
            exported = any(state.variables[other].profile for other in column.rows)
            rows.append((name, *variable.key, status, column.name * exported, variable.label, ""))
    return _text_table("concept source variable status column label verdict", rows)


def queue(state: Harmonization) -> pl.DataFrame:
    order = {name: place for place, name in enumerate(dict.fromkeys(variable.source for variable in state.variables))}
    evidence = [name for name in state.open_candidates.columns if name not in SCHEMA]

    def span(row: int) -> str:
        """The sources of the row's chain, with runs written as first..last."""
        names = sorted(
            {state.variables[r].source for r in state.accepted.members[state.accepted.of[row]]}, key=order.__getitem__
        )
        runs = [
            [name for _, name in run] for _, run in groupby(enumerate(names), lambda item: order[item[1]] - item[0])
        ]
        return ", ".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)

    rows = []
    for a, b, chance, *weights in state.open_candidates.select("a", "b", "probability", *evidence).iter_rows():
        ends = [state.variables[a], state.variables[b]]
        weighed = sorted(
            ((w, name) for w, name in zip(weights, evidence, strict=True) if w and abs(w) >= 0.3), reverse=True
        )
        rows.append((
            *ends[0].key, *ends[1].key, round(chance, 3), "", ends[0].label, ends[1].label, state.draft((a, b)).doubt,
            _values(state, a), _values(state, b), span(a), span(b), ", ".join(f"{name} {w:+.1f}" for w, name in weighed), "",
        ))  # fmt: skip
    names = "source_a variable_a source_b variable_b probability verdict label_a label_b caution values_a values_b"
    return _text_table(f"{names} chain_a chain_b evidence comment", rows, probability=pl.Float64)


def _values(state: Harmonization, row: int) -> str:
    """Enough to judge a variable by: its levels or codes, or its quartiles. Never its extremes or free text."""
    member, profile = state.members[row], state.variables[row].profile
    if member.scale == "levels" or member.has_few_codes:
        listed = [
            c if label in ("", c) else f"{c}={label}"
            for c, label in (dict.fromkeys(member.held, "") | member.answers).items()
        ]
        return "; ".join(listed[:_SHOWN_LEVELS]) + "; ..." * (len(listed) > _SHOWN_LEVELS)
    if profile and profile.quantiles and profile.valid > 10:
        return f"quartiles {', '.join(f'{profile.quantiles[place]:.4g}' for place in (3, 5, 7))} {member.unit}".strip()
    published = member.variable.statistics
    if published and published.mean is not None:
        return f"mean {published.mean:.4g} {member.unit}".strip()
    return member.unit or (profile.kind if profile else "")


def rule_cells(rule: Rule) -> tuple[str, ...]:
    """The cells under EDITABLE."""
    numbers = [code_text(float(n)) if rule.converts or rule.code == OTHER else "" for n in (rule.factor, rule.offset)]
    return rule.harmonized_code, rule.harmonized_label, rule.missing_reason, *numbers, rule.unit, rule.status


def fingerprint(cells: Sequence[str]) -> str:
    """Tells a row that a person edited from one that was drafted otherwise when the sheet was written.

    Numbers count by value and words in any case, since a spreadsheet rewrites 01 as 1 and true as TRUE.
    """

    def settled(cell: str) -> str:
        try:
            return f"{float(cell):.6g}"
        except ValueError:
            return cell.strip().casefold() if cell.casefold() in ("true", "false") else cell.strip()

    return "d" + hashlib.sha256("\0".join(map(settled, cells)).encode()).hexdigest()[:8]


def rules(state: Harmonization, columns: Sequence[Column] | None = None) -> pl.DataFrame:
    """The rules in force for `columns`; without them, the drafts for the best grouping."""
    if columns is None:
        groups = state.named(state.concepts).items()
        whole = ((name, rows, state.column_of[rows[0]]) for name, rows in groups)
        columns = [
            own if own.rows == rows else Column(name, rows, state.draft(rows, tentative=True))
            for name, rows, own in whole
        ]
    rows = []
    for column in columns:
        for row, own in zip(column.rows, column.draft.rules, strict=True):
            key, where = state.variables[row].key, state.column_of[row].name
            for rule in own:
                cells = rule_cells(rule)
                rows.append((column.name, *key, rule.code, rule.label, *cells, rule.note, where, fingerprint(cells)))
    return _text_table(f"concept source variable code label {' '.join(EDITABLE)} note column draft", rows)


def dictionary(
    state: Harmonization, columns: Sequence[Column], chosen: Sequence[str], schema: pl.Schema
) -> pl.DataFrame:
    approved = {row for pair in state.same for row in pair}
    concept_of = {row: name for name, rows in state.named(state.concepts).items() for row in rows}
    rows = [("source", "The source that the row comes from", "", "", "String", "", "", "", "", "")]
    for column in columns:
        stacked = [(state.variables[row], own) for row, own in zip(column.rows, column.draft.rules, strict=True)]
        label = next((variable.label for variable, _ in reversed(stacked) if variable.label), "")
        stacked = [(variable, own) for variable, own in stacked if variable.source in chosen]
        notes = {
            f"{variable.source}: {'' if rule.code == OTHER else f'{rule.code} '}{rule.note}": None
            for variable, own in stacked
            for rule in own
            if rule.note
        }
        status = "single" if len(column.rows) == 1 else "accepted" if approved.isdisjoint(column.rows) else "approved"
        rows.append((
            column.name, label, json.dumps(column.draft.levels, ensure_ascii=False) if column.draft.levels else "",
            column.draft.unit, str(schema[column.name]).partition("(")[0], status, concept_of[column.rows[0]],
            "; ".join(f"{variable.source}:{variable.name}" for variable, _ in stacked),
            "; ".join(sorted({rule.missing_reason for _, own in stacked for rule in own} - {""})), "; ".join(notes),
        ))  # fmt: skip
    # The first four columns make it a codebook that Plait can read back.
    return _text_table("variable label levels unit type status concept members missing_reasons notes", rows)


def decisions(log: Sequence[Decision]) -> pl.DataFrame:
    rows = (
        (d.made, d.reviewer, d.verdict, *d.a, *(d.b or ("", "")), d.rule.code if d.rule else "",
         (d.rule.harmonized_code or d.rule.missing_reason) if d.rule else "", d.comment)
        for d in log
    )  # fmt: skip
    return _text_table("made reviewer verdict source_a variable_a source_b variable_b code becomes comment", rows)
