"""Accepted groups of variables as the export's columns, with their names."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from plait.domain.decision import Key
from plait.domain.rule import Rule
from plait.domain.variable import Variable
from plait.recode.draft import Draft

Stack = tuple[list[int], Draft]

RESERVED = ("source", "pooled_weight", "pooled_stratum", "pooled_psu")


@dataclass(frozen=True, eq=False)
class Column:
    """Variables that are stacked, or would be. `draft.rules` is in the order of `rows`."""

    name: str
    rows: list[int]
    draft: Draft


def stacks(
    chains: list[list[int]],
    draft: Callable[[Sequence[int]], Draft],
    clashing: Callable[[list[list[int]], Mapping[int, list[Rule]]], set[int]],
) -> Iterator[Stack]:
    """As few columns as the rules allow. A chain with an open rule, or a variable that clashes, stands aside."""
    rows = sorted(row for chain in chains for row in chain)
    drafted = draft(rows)
    rules = dict(zip(rows, drafted.rules, strict=True))
    held = {row for row in rows if any(rule.status == "open" for rule in rules[row])} if len(rows) > 1 else set()
    if held and len(chains) > 1:
        held = {row for chain in chains if held.intersection(chain) for row in chain}
    if len(rows) == 1 or not (held := held or clashing(chains, rules)):
        yield rows, drafted
    elif len(held) == len(rows):
        for chain in chains if len(chains) > 1 else [[row] for row in rows]:
            yield from stacks([chain], draft, clashing)
    else:
        for side in (False, True):
            kept = [[row for row in chain if (row in held) == side] for chain in chains]
            yield from stacks(list(filter(None, kept)), draft, clashing)


def named_columns(
    found: Sequence[Stack],
    variables: Sequence[Variable],
    given: Mapping[Key, str],
    chosen: Mapping[int, str],
    reserved: Sequence[str] = (),
) -> list[Column]:
    """A name once `given` stays with its variable, so that scripts and formulas keep their meaning as sources come.

    A name that a decision has `chosen` for a row comes before that, the latest first.
    Among new columns, the widest of a name gets it bare. Letter case does not tell columns apart in SAS or SQL.
    """
    closed = {name.casefold() for name in (*RESERVED, *reserved)}
    unused = {name.casefold() for name in chosen.values()} - closed
    given = {key: name for key, name in given.items() if name.casefold() not in unused}
    taken, columns = closed | unused | {name.casefold() for name in given.values()}, []
    age, turn = ({key: place for place, key in enumerate(names)} for names in (given, chosen))
    for rows, drafted in sorted(found, key=lambda stack: (-len(stack[0]), stack[0])):
        keys = [key for row in rows if (key := variables[row].key) in given and given[key].casefold() not in closed]
        if named := [row for row in rows if chosen.get(row, "").casefold() in unused]:
            name = chosen[max(named, key=turn.__getitem__)]
            unused.remove(name.casefold())
        elif keys:
            name = given[min(keys, key=lambda key: (given[key] != key[1], age[key]))]
        else:
            first = variables[rows[0]]
            name = first.name if first.name.casefold() not in taken else f"{first.name}__{first.source}"
            while name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
        columns.append(Column(name, rows, drafted))
    return sorted(columns, key=lambda column: column.rows[0])
