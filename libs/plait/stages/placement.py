"""Which source a codebook describes, and which layout cuts a fixed-width file."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path, PureWindowsPath

from plait import formats
from plait.domain.errors import InputError
from plait.domain.variable import Variable
from plait.formats import Codebook, Field

_ROLE = (
    r"(data[-_. ]?)?(code[-_. ]?book|dict|dictionary)|desc|describe|layout|input|read|setup|program|ddi|redcap"
    r"|(var|variable|val|value)?[-_. ]?(labels?|formats?)|variables|values|levels|questions|stats|metadata"
)
_ADVICE = "Add a `source` column, or put the source's name in the file's name."


@dataclass(frozen=True)
class Given:
    """A codebook, under the name by which a later version replaces it."""

    file: str
    book: Codebook
    folder: str = ""

    @property
    def stem(self) -> str:
        return Path(Path(self.file).name.removesuffix(".gz")).stem

    @property
    def subject(self) -> str:
        """What the file's name says besides that it is a codebook: wave1, for wave1_labels.do."""
        words = re.sub(rf"(?<![^\W_])({_ROLE})(?![^\W_])", "", self.stem, flags=re.I).strip("-_. ")
        # A file is known by its path only where another has its name.
        return self.book.title or (self.folder if Path(self.file).name != self.file else "") or words

    def names(self, name: str) -> bool:
        data_file = formats.table_name(Path(PureWindowsPath(self.book.data_file).name))
        return _within(name, self.stem) or name in (self.folder, self.subject, data_file)

    def is_of_another(self, name: str) -> bool:
        """wave5 is not wave4, however alike their variables are."""
        ours, theirs = _numbered(self.subject), _numbered(name)
        return any(ours[word].isdisjoint(theirs[word]) for word in ours.keys() & theirs.keys())


@dataclass
class Known:
    """What placing a codebook needs to know of a source."""

    tables: Sequence[str] = ()
    columns: Collection[str] = ()
    books: dict[str, Codebook] = field(default_factory=dict)

    @property
    def names(self) -> set[str]:
        names = self.columns or [variable.name for book in self.books.values() for variable in book.variables]
        bare = (name.removeprefix(f"{table}.") for name in names for table in self.tables if f"{table}." in name)
        return {name.casefold() for name in (*names, *bare)}


def _within(part: str, whole: str) -> bool:
    part, whole = (re.sub(r"[\W_]+", "_", f"_{text.casefold()}_") for text in (part, whole))
    return part != "_" and part in whole


def _numbered(name: str) -> dict[str, set[int]]:
    found: dict[str, set[int]] = defaultdict(set)
    for word, first, last in re.findall(r"([a-z]+)[-_ ]?(\d{1,9})(?:-(\d{1,4}))?", name.casefold()):
        if word != "v":
            found[word] |= {int(first), *range(int(first), int(last or 0) + 1)}
    return found


def layout_for(
    path: Path, source: str, table: str, given: Sequence[Given], kept: Mapping[str, Codebook], sources: Collection[str]
) -> tuple[list[Field], list[str]]:
    """The layout of a data file and the new codebooks that give it; nothing for a file that needs none."""
    if not formats.may_be_fixed_width(path):
        return [], []
    others = [name for name in sources if name != source]
    near = [
        each for each in given if each.names(source) or not (each.is_of_another(source) or any(map(each.names, others)))
    ]
    old = [Given(file, book) for file, book in kept.items() if file not in {each.file for each in given}]
    old = [each for each in old if each.book.layout_table in ("", table)]
    laid, laid_before = ([each for each in own if each.book.layout] for own in (near, old))
    chosen = (
        [each for each in laid if each.names(table)]
        or [each for each in laid if each.names(source) or _within(each.subject, source)]
        or laid
        or laid_before
    )
    fields = list({each.name.casefold(): each for one in chosen for each in one.book.layout}.values())
    if not fields or formats.is_delimited(path, fields):
        return [], []
    for one in chosen:
        if one.book.layout_fault:
            raise InputError(f"{path}: cannot be read by {one.file}, because {one.book.layout_fault}. Save it as CSV.")
    for a, b in combinations(chosen, 2):
        places = [{(f.name.casefold(), f.start, f.end) for f in one.book.layout} for one in (a, b)]
        x, y = places[0] - places[1], places[1] - places[0]
        taken = {column for _, start, end in x for column in range(start, end + 1)}
        if {f[0] for f in x} & {f[0] for f in y} or any(start in taken or end in taken for _, start, end in y):
            raise InputError(f"{path}: {a.file} and {b.file} lay it out differently. Give it one of them.")
    scaling = [each for each in (*old, *near) if each in chosen or not each.book.layout]
    decimals = {name: places for each in scaling for name, places in each.book.decimals.items()}
    fields = [replace(each, decimals=each.decimals + decimals.get(each.name.casefold(), 0)) for each in fields]
    return fields, [each.file for each in chosen]


def place(
    given: Sequence[Given], known: dict[str, Known], fresh: Sequence[str], cut: Mapping[str, Mapping[str, str]]
) -> dict[str, list[str]]:
    """Put each codebook's entries among the books of their sources, and return the files that each source got.

    `fresh` are the sources whose data came with these codebooks. `cut` has, per file, the table it cut in each source.
    """

    def turn(each: Given) -> tuple[bool, ...]:
        """A codebook that says little of its source waits for the sources that the others make."""
        book = each.book
        return not any(v.source for v in book.variables), not book.variables, book.partial, not each.subject

    changed: dict[str, list[str]] = defaultdict(list)
    for each in sorted(given, key=turn):
        if each.file in cut:
            shares = {name: {table: each.book.variables} for name, table in cut[each.file].items()}
        else:
            shares = _by_source(each, known) or _by_table(each, known) or _by_name(each, known)
        if not shares:
            shares = _by_fit(each, known, fresh)
            for name in shares.keys() & known.keys():
                rivals = changed[name] if name in fresh else known[name].books
                _refuse_relabelling(each, name, {file: known[name].books[file] for file in rivals})
        for name, tables in shares.items():
            books = known.setdefault(name, Known()).books
            books.pop(each.file, None)
            books[each.file] = replace(each.book, tables=tables, layout_table=cut.get(each.file, {}).get(name, ""))
            changed[name].append(each.file)
    return changed


_Shares = dict[str, dict[str, list[Variable]]]  # by source, then by table


def _by_source(given: Given, known: Mapping[str, Known]) -> _Shares:
    spelling = {name.casefold(): name for name in known} | {name: name for name in known}
    found = defaultdict(list)
    for variable in given.book.variables:
        name = variable.source
        found[spelling.get(name) or spelling.get(name.casefold(), name)].append(variable)
    if (unplaced := found.pop("", None)) and found:
        raise InputError(f"{given.file}, variable {unplaced[0].name}: its source is empty, though other rows name one.")
    return {name: {"": variables} for name, variables in found.items()}


def _by_table(given: Given, known: Mapping[str, Known]) -> _Shares:
    """Entries reach the sources that hold their table. Those of tables that no source holds are left out."""
    tables = given.book.tables
    named = {name: source for name, source in known.items() if given.names(name)} or known
    spelling = {table.casefold(): table for table in tables if table}
    shares: _Shares = defaultdict(dict)
    for name, source in named.items():
        for held in (*source.tables, name):
            accession = re.search(r"pht\d+", held)  # dbGaP's file names have much else
            table = spelling.get(held.casefold()) or (spelling.get(accession[0]) if accession else None)
            if table and not (held == name and name in shares):
                shares[name][held] = tables.get("", []) + tables[table]
    uses = Counter(variable.name for variable in given.book.variables)
    if not shares and len(tables) > 1 and sum(n for n in uses.values() if n > 1) > uses.total() / 2:
        # Tables that mostly repeat each other's names are waves.
        return {table or given.subject or given.stem: {"": own} for table, own in tables.items()}
    return shares


def _whole(book: Codebook) -> dict[str, list[Variable]]:
    return book.tables if len(book.tables) > 1 else {"": book.variables}


def _by_name(given: Given, known: Mapping[str, Known]) -> _Shares:
    if not (named := [name for name in known if given.names(name)]):
        return {}
    name = given.subject if given.subject in named else max(named, key=len)
    tables = [table for table in known[name].tables if given.names(table)]
    if len(tables) == 1 and len(given.book.tables) == 1:
        return {name: {tables[0]: given.book.variables}}
    return {name: _whole(given.book)}


def _by_fit(given: Given, known: Mapping[str, Known], fresh: Sequence[str]) -> _Shares:
    book = given.book

    def is_open(source: Known) -> bool:
        """Two whole codebooks are two sources. A part of one, such as its labels, may join either."""
        completes = book.partial and any(own.layout or own.coded_by for own in source.books.values())
        return bool(source.columns or completes or not given.subject)

    earlier = [name for name, source in known.items() if given.file in source.books]
    offered = fresh or earlier or [name for name, source in known.items() if is_open(source)]
    names = [name for name in offered if not given.is_of_another(name)]
    entries = {variable.name.casefold() for variable in book.variables}
    held = {name: known[name].names for name in names}
    if entries:
        # Codes change under one name, so sharing a few names with a codebook does not put a source under it.
        fitting = [name for name, own in held.items() if len(own & entries) > min(len(own), len(entries)) / 2]
        fitting = fitting or [name for name in names if [name] == list(fresh) and len(held[name] & entries) > 1]
    else:
        used = {name: {c for own in known[name].books.values() for c in own.coded_by.values()} for name in names}
        if not (fitting := [name for name in names if not used[name].isdisjoint(book.codings)]):
            raise InputError(f"{given.file}: defines only value labels. Add the file that assigns them to variables.")
    if not fitting and names and fresh:
        raise InputError(
            f"{given.file}: its variables fit none of the sources ({', '.join(fresh)}). {_ADVICE} "
            "If it is a source of its own, link it alone."
        )
    if len(fitting) < 2:
        return {fitting[0] if fitting else given.subject or given.stem: _whole(book)}
    return {
        name: {table: [v for v in own if v.name.casefold() in held[name]] for table, own in _whole(book).items()}
        for name in fitting
    }


def _refuse_relabelling(given: Given, source: str, others: Mapping[str, Codebook]) -> None:
    """A codebook that only happens to fit must not change what a source's codes mean."""
    levels = {variable.name.casefold(): variable.levels for variable in given.book.variables}
    for file, book in others.items():
        for variable in book.variables if file != given.file else ():
            own = levels.get(variable.name.casefold(), {})
            if any(own.get(code, label).casefold() != label.casefold() for code, label in variable.levels.items()):
                raise InputError(
                    f"{given.file}: fits the source {source}, but labels the codes of {variable.name} otherwise than "
                    f"{file}. {_ADVICE}"
                )
