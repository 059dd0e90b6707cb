"""Another tool's table of recodes, as the decisions that a reviewer would have made in Plait."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import polars as pl

from plait.domain.decision import Decision, basis_of
from plait.domain.errors import InputError
from plait.domain.rule import OTHER, Range, Rule
from plait.domain.variable import code_text
from plait.formats.exchange import cchsflow, rmonize
from plait.formats.exchange.model import Notes, Recode, Untranslatable, cell_number
from plait.recode.member import Member
from plait.stages.harmonize import Harmonization

HEADERS = (*cchsflow.REQUIRED, *rmonize.REQUIRED)

_UNNAMED = "\0"  # stands for any text that a recode does not name

_Targets = dict[str, dict[int, Recode]]  # by name, then by the row of the variable
_Made = list[tuple[int, Decision]]  # each with its line


def is_crosswalk(sheet: pl.DataFrame) -> bool:
    return any(set(format.REQUIRED) <= set(sheet.columns) for format in (cchsflow, rmonize))


def imported(sheet: pl.DataFrame, state: Harmonization, where: str, told: list[str]) -> _Made:
    """The variables of each target become `same`, and their recodes rules. What is left out is added to `told`."""
    notes = Notes()
    read = cchsflow.read if set(cchsflow.REQUIRED) <= set(sheet.columns) else rmonize.read
    targets, made = _placed(list(read(sheet, notes)), state, notes), _Made()
    for name, recodes in targets.items():
        rules = _target_rules(recodes, state, notes)
        targets[name] = {row: recodes[row] for row in rules}
        first = state.variables[next(iter(rules or recodes))]
        for row, own in rules.items():
            variable = state.variables[row]
            stale = [rule for code, rule in state.members[row].reviewed.items() if code not in own]
            new = [Decision("undo", variable.key, None, rule) for rule in stale]
            new += [Decision("rule", variable.key, None, r, basis_of(variable, code=r.code)) for r in own.values()]
            if variable is not first:
                new.append(Decision("same", first.key, variable.key, None, basis_of(first, variable)))
            made += [(recodes[row].line, replace(each, comment="imported", name=name)) for each in new]
    if not made:
        raise InputError(f"{where}: nothing in it can be imported. {next(iter(notes), 'It holds no recode.')}")
    made += _settled(targets, made, state, notes)
    told += notes
    return made


def _note(notes: Notes, recode: Recode, cause: str) -> None:
    notes.add(f"line {recode.line}, {recode.target}", recode.source, cause)


def _placed(recodes: Sequence[Recode], state: Harmonization, notes: Notes) -> _Targets:
    """A variable has one concept, so of the targets that use it, the one that spans the most sources gets it."""
    sources = {source.casefold(): source for source, _ in state.row_of}
    folded = {(source, name.casefold()): row for (source, name), row in state.row_of.items()}
    listed = {recode.source.casefold() for recode in recodes}
    found: dict[str, list[tuple[int, Recode]]] = defaultdict(list)
    for recode in recodes:
        name = recode.source.casefold()
        public = name.removesuffix("_p")  # cchsflow's mark on a public-use file
        if not (source := sources.get(name) or (public not in listed and sources.get(public))):
            notes.add("other sources", recode.source, "not in the project")
        elif (
            row := state.row_of.get((source, recode.variable), folded.get((source, recode.variable.casefold())))
        ) is None:
            _note(notes, recode, f"not imported, because the source has no variable {recode.variable}")
        elif not recode.target:
            _note(notes, recode, "not imported, because it names no target")
        else:
            found[recode.target].append((row, recode))
    targets: _Targets = defaultdict(dict)
    owner: dict[int, str] = {}
    for name, own in sorted(found.items(), key=lambda entry: -len(entry[1])):
        uses = Counter(state.variables[row].source for row, _ in own)
        for row, recode in own:
            if uses[state.variables[row].source] > 1:
                _note(notes, recode, "not imported, because the file gives it twice for one source")
            elif owner.setdefault(row, name) != name:
                _note(notes, recode, f"not imported, because {owner[row]} has its variable, which can join one concept")
            else:
                targets[name][row] = recode
    return targets


def _target_rules(recodes: Mapping[int, Recode], state: Harmonization, notes: Notes) -> dict[int, dict[str, Rule]]:
    members, found = state.linked.members, {}
    copied = [row for row, recode in recodes.items() if any(_is_copy(each) for each in _outcomes(recode))]
    units = Counter(members[row].unit for row in copied if members[row].unit)
    unit = max(units, key=units.__getitem__, default="")
    for row, recode in recodes.items():
        try:
            if row in copied and members[row].unit not in ("", unit):
                raise Untranslatable(f"copies {members[row].unit} into a variable in {unit}")
            found[row] = _rules(recode, members[row], unit or recode.unit)
        except Untranslatable as cause:
            _note(notes, recode, f"not imported, because it {cause}")
            continue
        if recode.outcome(None).harmonized_code not in ("", OTHER):
            _note(notes, recode, "gives empty cells a value, but they stay missing; see `fill` in plait.yaml")
        lost = [code for code in members[row].answers if not any(holds(code) for holds, _ in recode.steps)]
        if lost and recode.otherwise.missing_reason:
            _note(notes, recode, f"has no case for {len(lost)} of the answers, which become missing")
    amounts = any(recodes[row].quantity or r.harmonized_code == OTHER for row in found for r in found[row].values())
    return found if amounts else _labelled(found)


def _outcomes(recode: Recode) -> list[Rule]:
    return [*(outcome for _, outcome in recode.steps), recode.otherwise]


def _is_copy(outcome: Rule) -> bool:
    return outcome.harmonized_code == OTHER and not outcome.converts


def _rules(recode: Recode, member: Member, unit: str) -> dict[str, Rule]:
    """Categories get a rule for each code that is known today, so that no `else` swallows a code that comes later."""
    copies = any(outcome.harmonized_code == OTHER for outcome in _outcomes(recode))
    coded = member.scale == "levels" or (member.has_few_codes and not copies)
    known = {**member.variable.levels, **member.missing, **(member.held if coded else {})}
    numbers = set(map(cell_number, known)) - {None}
    known |= {code: "" for code in sorted(recode.codes) if cell_number(code) not in numbers and code not in known}
    known |= {code: "" for code in member.suspects if recode.outcome(code).harmonized_code != OTHER}
    named = recode.among(list(recode.codes))
    rules = {}
    if not coded or member.has_unlisted:
        rules = {code: replace(outcome, code=code) for code, outcome in _stretches(recode, known)}
        numeric = member.scale in ("number", "empty") or any(cell_number(code) is not None for code in member.held)
        if not numeric and any(rule.range or rule.converts for rule in rules.values()):
            raise Untranslatable(f"takes {member.variable.name} for numbers, which it does not hold")
    for code in known:
        rule = replace(recode.outcome(code), code=code, label=member.variable.levels.get(code, ""))
        # Plait's reason is the finer one, and only a case of its own turns a refusal into a value.
        if code in member.missing and (rule.harmonized_code in ("", OTHER) or not named(code)):
            rule = Rule(code, rule.label, missing_reason=member.missing[code])
        elif _is_copy(rule):
            rule = replace(rule, harmonized_code=code, harmonized_label=member.answers.get(code, ""))
        elif rule.converts:
            if (number := cell_number(code)) is None:
                raise Untranslatable(f"takes {member.variable.name} for numbers, which it does not hold")
            rule = Rule(code, rule.label, code_text(float(f"{number * rule.factor + rule.offset:.12g}")))
        rules[code] = rule
    return {code: replace(r, status="reviewed", unit=unit * (r.harmonized_code == OTHER)) for code, r in rules.items()}


def _stretches(recode: Recode, known: Mapping[str, object]) -> Iterator[tuple[str, Rule]]:
    """The recode as ranges that do not overlap. Its outcome can change only at a bound, so one probe a piece does."""
    other, pieces = recode.outcome(_UNNAMED), []
    bounds = sorted(bound for bound in recode.bounds if abs(bound) < 1e15)
    for low, high in pairwise([-math.inf, *bounds, math.inf]):
        inside = (max(low, min(high, 0) - 2) + min(high, max(low, 0) + 2)) / 2
        pieces += [(Range(low, high, False, False), inside), (Range(high, high, True, True), high)]
    for outcome, run in groupby(pieces[:-1], lambda piece: recode.outcome(code_text(piece[1]))):
        own = [stretch for stretch, _ in run]
        if outcome != other:
            whole = Range(own[0].low, own[-1].high, own[0].with_low, own[-1].with_high)
            if whole.low < whole.high or code_text(whole.low) not in known:
                yield str(whole) if whole.low < whole.high else code_text(whole.low), outcome
    yield OTHER, other


def _labelled(found: Mapping[int, dict[str, Rule]]) -> dict[int, dict[str, Rule]]:
    """Where the file gives a category no label, it takes that of the answers that make it up."""
    labels: dict[str, str] = {}
    for own in found.values():
        parts = defaultdict(list)
        for rule in own.values():
            parts[rule.harmonized_code].append(rule.label or (rule.code if rule.range else ""))
        labels = {code: label for code, each in parts.items() if (label := " or ".join(filter(None, each)))} | labels
    labels |= {
        r.harmonized_code: r.harmonized_label for own in found.values() for r in own.values() if r.harmonized_label
    }

    def labelled(rule: Rule) -> Rule:
        # A copied code keeps its own label, so that one which means two things is still caught.
        kept = rule.missing_reason or rule.harmonized_label
        return rule if kept else replace(rule, harmonized_label=labels.get(rule.harmonized_code, rule.harmonized_code))

    return {row: {code: labelled(rule) for code, rule in own.items()} for row, own in found.items()}


def _settled(targets: _Targets, made: _Made, state: Harmonization, notes: Notes) -> _Made:
    """Part from each target whatever Plait had stacked with it and is now coded otherwise, or is another target."""
    parted: _Made = []
    owner = {row: name for name, recodes in targets.items() for row in recodes}
    asked: set[frozenset[int]] = set()
    while True:
        after = Harmonization(state.linked, [*state.decisions, *(each for _, each in made + parted)])
        before = len(parted)
        for name, recodes in targets.items():
            for column in dict.fromkeys(after.column_of[row] for row in recodes):
                rules = dict(zip(column.rows, column.draft.rules, strict=True))
                first = next(row for row in recodes if row in rules)
                stated = [rule for row in recodes for rule in after.members[row].reviewed.values()]
                allowed, copied = set(map(_effect, stated)), any(map(_is_copy, stated))
                banded = any(r.range and r.status == "proposed" for row in recodes for r in rules.get(row, ()))
                for row in sorted(rules.keys() - recodes.keys()):
                    own = (
                        r
                        for r in rules[row]
                        if r.harmonized_code and not (copied and r.harmonized_code == r.code != OTHER)
                    )
                    unlike = banded or any(_effect(rule) not in allowed for rule in own)
                    if (row in owner or unlike) and (pair := frozenset((first, row))) not in asked:
                        asked.add(pair)
                        x, y = state.variables[first], state.variables[row]
                        why = f"imported as {name} and {owner[row]}" if row in owner else f"not coded as {name} is"
                        parted.append((recodes[first].line, Decision("different", x.key, y.key, comment=why)))
                        if row not in owner:
                            notes.add(name, f"{y.source} {y.name}", "no longer stacked, as the file does not recode it")
        if len(parted) == before:
            break
    for recodes in filter(None, targets.values()):
        main = Counter(after.column_of[row] for row in recodes).most_common(1)[0][0]
        for row in (row for row in recodes if after.column_of[row] is not main):
            cause = after.draft([*main.rows, row]).doubt or "see `plait show rules`"
            _note(notes, recodes[row], f"imported, but not stacked: {cause}")
    return parted


def _effect(rule: Rule) -> object:
    return (rule.unit or (rule.factor, rule.offset),) if rule.harmonized_code == OTHER else rule.harmonized_code
