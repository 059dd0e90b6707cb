"""The tables that `plait show` prints and that an export has beside it."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

import polars as pl

from plait.domain.decision import Decision
from plait.domain.disclosure import SMALL_COUNT
from plait.domain.recipe import Recipe
from plait.domain.rule import OTHER, Rule
from plait.domain.source import Source
from plait.domain.summary import Summary
from plait.domain.variable import code_text
from plait.stages.candidates import evidence_of
from plait.stages.checks import findings
from plait.stages.columns import Column
from plait.stages.harmonize import Harmonization
from plait.stages.recipes import described

EDITABLE = ("harmonized_code", "harmonized_label", "missing_reason", "factor", "offset", "unit", "status")

_SHOWN_LEVELS = 12
_DETAILS = "status concept members missing_reasons notes"


def _text_table(columns: str, rows: Iterable[Sequence[object]], /, **types: type[pl.DataType]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), {name: types.get(name, pl.String) for name in columns.split()}, orient="row")


def summary(listed: Sequence[Source], state: Harmonization) -> Summary:
    stacked = [column for column in state.columns if len(column.rows) > 1]
    in_force = (rule for column in stacked for own in column.draft.rules for rule in own)
    groups = state.named(state.accepted).values()
    return Summary(
        sources=len(listed),
        rows=sum(source.rows for source in listed),
        variables=len(state.variables),
        concepts=sum(len(rows) > 1 for rows in state.concepts.members.values()),
        stacked=sum(len(column.rows) for column in stacked),
        columns=len(state.columns),
        queued=len(state.open_candidates),
        likely=int((state.open_candidates["probability"] >= 0.5).sum()),
        needing_rules=sum(len(rows) - len(state.column_of[rows[0]].rows) for rows in groups),
        proposed_rules=sum(rule.status == "proposed" for rule in in_force),
        lapsed=state.verdicts.lapsed,
    )


def sources(listed: Sequence[Source], state: Harmonization) -> pl.DataFrame:
    counts = Counter(variable.source for variable in state.variables)
    rows = ((s.name, s.time, s.rows, counts[s.name], *map(", ".join, (s.key, s.files, s.codebooks))) for s in listed)
    return _text_table("source time rows variables key files codebooks", rows, rows=pl.Int64, variables=pl.Int64)


def statuses(state: Harmonization, members: Sequence[int]) -> dict[int, str]:
    """How each variable of a concept stands to the concept's main column, whose variables come first."""
    main = set(state.accepted.members[state.accepted.of[members[0]]])
    if len(main) == 1:
        return dict.fromkeys(members, "proposed" if len(members) > 1 else "single")
    return {
        row: "proposed" if row not in main else "approved" if row in state.approvals else "accepted" for row in members
    }


def concepts(state: Harmonization, *, accepted: bool = False) -> pl.DataFrame:
    exported = set(state.columns_with_data([variable.source for variable in state.variables]))
    rows = []
    for name, members in state.named(state.accepted if accepted else state.concepts).items():
        for row, status in sorted(statuses(state, members).items()) if len(members) > 1 or not accepted else ():
            variable, column = state.variables[row], state.column_of[row]
            rows.append((name, *variable.key, status, column.name * (column in exported), variable.label, ""))
    return _text_table("concept source variable status column label verdict", rows)


def queue(state: Harmonization) -> pl.DataFrame:
    order = {name: place for place, name in enumerate(dict.fromkeys(variable.source for variable in state.variables))}
    evidence = evidence_of(state.links)

    def span(row: int) -> str:
        """The sources of the row's chain, with runs written as first..last."""
        chain = state.accepted.members[state.accepted.of[row]]
        names = sorted({state.variables[other].source for other in chain}, key=order.__getitem__)
        runs = [[name for _, name in run] for _, run in groupby(enumerate(names), lambda at: order[at[1]] - at[0])]
        return ", ".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)

    rows = []
    for a, b, chance, *weights in state.open_candidates.select("a", "b", "probability", *evidence).iter_rows():
        x, y = state.variables[a], state.variables[b]
        weighed = sorted(
            (-weight, name) for weight, name in zip(weights, evidence, strict=True) if abs(weight or 0) > 0.3
        )
        why = ", ".join(f"{name} {-weight:+.1f}" for weight, name in weighed)
        details = x.label, y.label, state.doubt(a, b), _values(state, a), _values(state, b), span(a), span(b), why
        rows.append((*x.key, *y.key, round(chance, 3), "", *details, ""))
    names = "source_a variable_a source_b variable_b probability verdict label_a label_b caution values_a values_b"
    return _text_table(f"{names} chain_a chain_b evidence comment", rows, probability=pl.Float64)


def _values(state: Harmonization, row: int) -> str:
    """Enough to judge a variable by: its levels or codes, or its quartiles. Never its extremes or free text."""
    member, profile = state.members[row], state.variables[row].profile
    if member.scale == "levels" or member.has_few_codes:
        answers = dict.fromkeys(member.held, "") | member.answers
        listed = [code if label in ("", code) else f"{code}={label}" for code, label in answers.items()]
        return "; ".join(listed[:_SHOWN_LEVELS]) + "; ..." * (len(listed) > _SHOWN_LEVELS)
    if profile and profile.quantiles and profile.valid > SMALL_COUNT:
        return f"quartiles {', '.join(f'{value:.4g}' for value in profile.quantiles[3:8:2])} {member.unit}".strip()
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

    Numbers count by value and true or false in any case, since a spreadsheet rewrites 01 as 1 and true as TRUE.
    """

    def settled(cell: str) -> str:
        try:
            return f"{float(cell):.6g}"
        except ValueError:
            return cell.casefold() if cell.casefold() in ("true", "false") else cell.strip()

    return "d" + hashlib.sha256("\0".join(cell and settled(cell) for cell in cells).encode()).hexdigest()[:8]


def rules(state: Harmonization, columns: Sequence[Column] | None = None) -> pl.DataFrame:
    """The rules in force for `columns`; without them, the drafts for the best grouping."""
    rows, written = [], dict[Rule, tuple[str, ...]]()
    for column in state.drafts if columns is None else columns:
        for row, own in zip(column.rows, column.draft.rules, strict=True):
            for rule in own:
                if rule not in written:
                    cells = rule_cells(rule)
                    written[rule] = rule.code, rule.label, *cells, rule.note, fingerprint(cells)
                rows.append((column.name, *state.variables[row].key, *written[rule], state.column_of[row].name))
    return _text_table(f"concept source variable code label {' '.join(EDITABLE)} note draft column", rows)


def dictionary(state: Harmonization, recipe: Recipe, schema: pl.Schema, small_count: int) -> pl.DataFrame:
    """A row per column of the table. Its first four columns make it a codebook that Plait can read back."""
    concept_of = {row: name for name, rows in state.named(state.concepts).items() for row in rows}
    columns, chosen = {column.name: column for column in state.columns}, [source.name for source in recipe.sources]
    details = {name: {"status": "derived", "notes": each.formula} for name, each in recipe.derived.items()}
    for written in recipe.columns:
        column, inputs = columns[written.name], written.inputs
        found = findings(state, column, small_count, chosen)
        notes = [f"{each.source}: {each.detail}" for each in found]
        doubts = ((each.source, rule) for each in inputs for rule in each.rules if len(column.rows) > 1)
        notes += dict.fromkeys(
            f"{source}: {r.note or f'times {r.factor:.10g}'}"
            for source, r in doubts
            if r.converts or r.status == "proposed"
        )
        notes += [
            f"missing is {fill.value} where {fill.when}" for fill in filter(None, [recipe.fill.get(written.name)])
        ]
        reviewed = any(row in state.approvals for row in column.rows)
        details[written.name] = {
            "status": "single" if len(column.rows) == 1 else "approved" if reviewed else "accepted",
            "concept": concept_of[column.rows[0]],
            "members": "; ".join(f"{each.source}:{each.variable}" for each in inputs),
            "missing_reasons": "; ".join(sorted({r.missing_reason for each in inputs for r in each.rules} - {""})),
            "notes": "; ".join(notes),
        }
    rows = []
    for each, kind in zip(described(recipe, schema.names()), schema.dtypes(), strict=True):
        levels = json.dumps(each.levels, ensure_ascii=False) if each.levels else ""
        more = [details.get(each.name, {}).get(name, "") for name in _DETAILS.split()]
        name = recipe.renamed.get(each.name, each.name)
        rows.append((name, each.label, levels, each.unit, kind.base_type().__name__, *more))
    return _text_table(f"variable label levels unit type {_DETAILS}", rows)


def decisions(log: Sequence[Decision]) -> pl.DataFrame:
    rows = []
    for number, each in enumerate(log, 1):
        rule = (each.rule.code, each.rule.harmonized_code or each.rule.missing_reason) if each.rule else ("", "")
        rule = ("", each.name) if each.verdict == "name" else rule
        about = *each.a, *(each.b or ("", ""))
        rows.append((number, each.made, each.reviewer, each.verdict, *about, *rule, each.comment))
    names = "number made reviewer verdict source_a variable_a source_b variable_b code becomes comment"
    return _text_table(names, rows, number=pl.Int64)
