"""The Python face of Plait. Each command is a method here."""

import getpass
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from plait import formats
from plait.adapters.encoder import Encoder, model_names
from plait.adapters.folder import replacing
from plait.adapters.project_folder import ProjectFolder, Store
from plait.domain.crosswalk import Crosswalk, CrosswalkFormat
from plait.domain.decision import Decision
from plait.domain.encoding import Encode, Vectors
from plait.domain.errors import InputError
from plait.domain.graph_settings import GraphSettings
from plait.domain.link_options import LinkOptions, Method
from plait.domain.progress import Progress, silent
from plait.domain.settings import Settings
from plait.domain.source import Source
from plait.domain.state import LinkPlan, Result, State
from plait.domain.summary import Exported, Summary
from plait.domain.tuning import LEARNING_RATE, STEPS, Lessons, Schedule, Trained
from plait.stages import ingest, listings, recipes
from plait.stages.export import Plan, plan
from plait.stages.harmonize import Harmonization, harmonize
from plait.stages.inputs import PathLike, file_or_frame, link_inputs, named_files
from plait.stages.rows import Rows

if TYPE_CHECKING:
    from plait.matching.hgnn import Task
    from plait.stages.review import Review

_MAX_TOP = 1_000_000


class Project:
    """Sources, decisions, rules and results in a folder, which the first `link` creates.

    Tables come back as Polars frames. Wherever a file is taken, so is a Polars or pandas frame.
    """

    # A server's project is a subclass with another `_store`, `_encoder` and `_train`. It reaches the methods that
    # `plait.wire.operations` lists, with their plainly typed options.

    def __init__(self, path: PathLike = "plait-project", progress: Progress = silent) -> None:
        self.path = Path(path)
        self._progress = progress
        self._store: Store = ProjectFolder(self.path, progress)
        self._known: tuple[State, tuple[bool, bool], Harmonization] | None = None

    def link(
        self,
        data: PathLike | Sequence[PathLike] | Mapping[str, Any] = (),
        codebooks: Any = (),
        *,
        method: Method = "default",
        encoder: PathLike | Sequence[PathLike] | None = None,
        seed: int = 0,
        graph: GraphSettings | None = None,
        vocabularies: Any = (),
        forget_vocabularies: bool = False,
    ) -> Summary:
        """Add or refresh sources, link their variables and draft rules.

        `data` is files and folders, or a mapping from source name to a file, a frame, or a mapping of tables.
        `encoder` is a Hugging Face model's name or folder, or several to concatenate, and is remembered. `graph` holds
        the settings of `hgnn`. `vocabularies` are files of synonyms, and are remembered until they are forgotten.
        """
        from plait.stages.vocabularies import Vocabulary, with_vocabularies

        if graph and method != "hgnn":
            raise InputError("The graph settings belong to the method hgnn.")
        terms = named_files(vocabularies)
        tables, books = link_inputs(data, codebooks, self.path, *(f for f in terms.values() if isinstance(f, Path)))
        with self._store.opened(create=bool(tables or books)) as state:
            graph = replace(graph or GraphSettings(), seed=seed or (graph.seed if graph else 0))
            before = state.result.options if state.result else LinkOptions()
            options = before.renewed(method, model_names(encoder), graph, self.settings())
            artifacts = self._store.artifacts
            options = with_vocabularies(options, terms, artifacts, forget=forget_vocabularies)
            changed = ingest.ingest(state.sources, tables, books, self.settings(), artifacts, self._progress)
            sources = list({source.name: source for source in (*state.sources, *changed)}.values())
            if options.vocabularies or before.vocabularies:
                sources = Vocabulary(options, artifacts).annotated(sources)
            return self._relink(state, sources, options)

    def remove(self, *sources: str) -> Summary:
        """Take sources out of the project, and delete its copy of their rows. Decisions stay in the log."""
        with self._opened() as (state, result):
            kept = [source for source in state.sources if source.name not in sources]
            if unknown := set(sources) - {source.name for source in state.sources}:
                raise InputError(f"The project has no source {min(unknown)}.")
            return self._relink(state, kept, result.options)

    def _relink(self, state: State, sources: list[Source], options: LinkOptions) -> Summary:
        from plait.stages.content import with_sketches
        from plait.stages.link import plan_link

        options = with_sketches(options, sources, self._store.artifacts, self._uncached_encoder)
        planned = plan_link(state, sources, options)
        return self._publish(state, planned, planned.links or self._candidates(planned))

    def _candidates(self, planned: LinkPlan) -> str:
        from plait.stages.link import link

        variables = ingest.variables_of(planned.sources, self._store.artifacts)
        encode = planned.options.encode(self._encoder)
        return link(variables, planned.verdicts, planned.options, encode, self._store.artifacts, self._progress)

    def _publish(self, state: State, planned: LinkPlan, links: str) -> Summary:
        self._progress("Drafting rules", 0, 1)
        # Columns keep their names as sources come, so that scripts and formulas keep their meaning.
        kept = {source.name for source in planned.sources}
        names = tuple(self._harmonized(state).column_names(kept)) if state.result else ()
        result = replace(planned.result(links), names=names)
        # Before publishing, so that a failure leaves the project as it was.
        summary = self._summary(State(planned.sources, state.decisions, result))
        self._store.record.publish(planned.sources, result)
        self._progress("Drafting rules", 1, 1)
        return summary

    def _encoder(self, model: str | None) -> Encode:
        return Encoder(model, self._progress, self._store.artifacts)

    def _uncached_encoder(self, model: str | None) -> Encode:
        return Encoder(model, self._progress).uncached

    def _train(self, task: "Task", progress: Progress) -> Vectors:
        from plait.matching.hgnn import train_here

        return train_here(task, progress)

    def _tune(self, lessons: Lessons) -> str:
        from plait.adapters.tuning import tune

        return tune(lessons, self._store.artifacts, self._progress)

    def train(self, *, steps: int = STEPS, learning_rate: float = LEARNING_RATE, seed: int = 0) -> Trained:
        """Fine-tune the encoder on decisions and sure links. If held-out concepts improve, keep it and link again."""
        from plait.stages.tuning import try_tuning

        schedule = Schedule(steps, learning_rate, seed)
        with self._opened() as (state, result):
            found, artifacts = self._harmonized(state), self._store.artifacts
            trial = try_tuning(found, result.options, schedule, self._tune, self._encoder, artifacts)
            return trial.outcome(
                self._relink(state, state.sources, trial.options) if trial.is_better else self._summary(state)
            )

    def forget_training(self) -> Summary:
        """Go back to the encoder as published, and link again."""
        with self._opened() as (state, result):
            return self._relink(state, state.sources, replace(result.options, tuned=None))

    def evaluate(self, gold: Any, *, supervised: bool = False, top: int = 20, seed: int = 0) -> pl.DataFrame:
        """Concept AUC, hard-concept AUC and acc@k up to `top`, against a sheet of concept, source and variable.

        Rows with a null `concept` are the means. Decisions on a concept are withheld while it is tested.
        `supervised` tests each half of the concepts with the other half given as decisions.
        """
        from plait.stages.evaluate import evaluate, read_gold
        from plait.stages.link import link

        _check_top(top)
        if seed < 0:
            raise InputError("--seed must be at least 0.")
        with self._opened() as (state, result):
            options, artifacts = result.options, self._store.artifacts
            variables, encode = ingest.variables_of(state.sources, artifacts), options.encode(self._encoder)
            return evaluate(
                read_gold(file_or_frame(gold), variables),
                variables,
                state.decisions,
                options,
                lambda known, pairs: link(
                    variables, known, options, encode, artifacts, self._progress, top, self._train, [pairs]
                ),
                self._encoder(options.base_models[0]),
                artifacts,
                supervised=supervised,
                top=top,
                seed=seed,
            )

    def anchors(self) -> pl.DataFrame:
        """The age, sex and race variables by which the method sonar cuts each source's subgroups."""
        from plait.stages.anchors import find_anchors, listing

        with self._opened() as (state, _):
            return listing(find_anchors(self._harmonized(state).members, self.settings().anchors))

    def settings(self) -> Settings:
        """What plait.yaml says."""
        return self._store.settings()

    def summary(self) -> Summary:
        with self._opened() as (state, _):
            return self._summary(state)

    def sources(self) -> pl.DataFrame:
        with self._opened() as (state, _):
            return listings.sources(ingest.in_order(state.sources), self._harmonized(state))

    def neighbours(self, top: int = 5, *, within: bool = False) -> pl.DataFrame:
        """For each variable, its `top` best in every other source, or `within` its own.

        The score is log-odds, or a cosine under the methods hgnn and sonar.
        """
        from plait.stages.link import ranked

        _check_top(top)
        with self._opened() as (state, result):
            variables = ingest.variables_of(state.sources, self._store.artifacts)
            encode = result.options.encode(self._encoder)
            artifacts, decisions = self._store.artifacts, state.decisions
            return ranked(variables, result, top, encode, artifacts, self._progress, self._train, decisions, within)

    def concepts(self, *, accepted: bool = False) -> pl.DataFrame:
        """The best grouping; or only what a person approved or Plait accepted by itself."""
        with self._opened() as (state, _):
            return listings.concepts(self._harmonized(state), accepted=accepted)

    def schema(self, *, accepted: bool = False) -> pl.DataFrame:
        """A name, members and top terms for each concept of the best grouping; or for each column of the export."""
        from plait.stages.schema import schema

        with self._opened() as (state, _):
            rows = Rows(state.sources, self._store.artifacts)
            return schema(self._harmonized(state), rows, self.settings(), accepted=accepted)

    def ddl(self, path: PathLike, *, accepted: bool = False) -> Summary:
        """Write the schema as SQL: a table named after the file. With `accepted`, today's export fits it."""
        from plait.stages.schema import ddl

        listed = self.schema(accepted=accepted)
        with self._opened() as (state, _), replacing(Path(path)) as (draft,):
            exported = self._plan(state, False, None, False, False, False).table.collect_schema() if accepted else None
            draft.write_text(ddl(Path(path).stem, listed, exported), encoding="utf-8")
            return self._summary(state)

    def queue(self) -> pl.DataFrame:
        """Open candidates, next to review first. Fill `verdict` with same or different and pass it to `decide`."""
        with self._opened() as (state, _):
            return listings.queue(self._harmonized(state))

    def rules(self, *, accepted: bool = False) -> pl.DataFrame:
        """Drafts for the best grouping; or the rules that the export applies today. Edit and pass to `decide`."""
        with self._opened() as (state, _):
            found = self._harmonized(state)
            return listings.rules(found, found.columns if accepted else None)

    def grid(self, target: str | None = None) -> pl.DataFrame:
        """For each variable of the `target` source and each other source, its match or "no match"."""
        from plait.stages.grid import grid

        with self._opened() as (state, _):
            return grid(self._harmonized(state), target or self.settings().target)

    def decisions(self) -> pl.DataFrame:
        """Who decided what and when, oldest first."""
        with self._opened() as (state, _):
            return listings.decisions(state.decisions)

    def review(self) -> "Review":
        """The project as the review page shows it now."""
        from plait.stages.review import Review

        with self._opened() as (state, _):
            rows = Rows(state.sources, self._store.artifacts)
            return Review(self._harmonized(state), ingest.in_order(state.sources), self.settings(), rows)

    def search(self, words: str, top: int = 10) -> pl.DataFrame:
        """Concepts by meaning, best first."""
        from plait.stages.search import search

        _check_top(top)
        if not words.strip():
            raise InputError("Give some words to search for.")
        with self._opened() as (state, result):
            return search(self._harmonized(state), words, result.options.encode(self._encoder), top)

    def decide(self, sheet: Any, reviewer: str | None = None) -> Summary:
        """Record the verdicts of a queue or concepts sheet, or the edits of a rules sheet: all of them, or none.

        The sheet may also be cchsflow's variable_details or Rmonize's processing elements. The summary's `notes`
        then name what could not be imported.
        """
        notes: list[str] = []
        with self._opened() as (state, _):
            new = self._new_decisions(state, sheet, reviewer, notes)
            summary = self._summary(replace(state, decisions=state.decisions + new))
            self._store.record.append(new, after=len(state.decisions))
            return replace(summary, decided=len(new), notes=tuple(notes))

    def _new_decisions(
        self, state: State, sheet: Any, reviewer: str | None, notes: list[str] | None = None
    ) -> list[Decision]:
        from plait.stages.decide import decide

        sheet = Path(sheet) if isinstance(sheet, str) else sheet
        found = decide(sheet, self._harmonized(state), state.decisions, [] if notes is None else notes)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return [replace(each, reviewer=each.reviewer or reviewer or login_name(), made=now) for each in found]

    def checks(self) -> pl.DataFrame:
        """What to look at before trusting a concept: breaks between sources, unseen codes, sentinels, top codes."""
        from plait.stages.checks import checks

        with self._opened() as (state, _):
            return checks(self._harmonized(state), self.settings().small_count)

    def table(
        self,
        *,
        reviewed_only: bool = False,
        sources: Sequence[str] | None = None,
        reasons: bool = False,
        identifiers: bool = False,
        long: bool = False,
    ) -> pl.DataFrame:
        """What `export` would write, in memory."""
        with self._opened() as (state, _):
            planned = self._plan(state, reviewed_only, sources, reasons, identifiers, long)
            return planned.table.collect(engine="streaming")

    def export(
        self,
        path: PathLike,
        *,
        reviewed_only: bool = False,
        sources: Sequence[str] | None = None,
        reasons: bool = False,
        identifiers: bool = False,
        long: bool = False,
    ) -> Exported:
        """Write the harmonized table as Parquet, CSV, Stata or SPSS, with its dictionary, rules and recipe beside it.

        `reasons` adds, for each column, one that says why a cell is missing. `identifiers` keeps identifiers in.
        `long` gives each visit within a source its own rows.
        """
        target = Path(path)
        write = formats.table_writer(target)
        beside = partial(recipes.beside, target)
        files = target, beside("dictionary.csv"), beside("rules.csv"), beside("recipe.json")
        with self._opened() as (state, _), replacing(*files) as drafts:
            planned = self._plan(state, reviewed_only, sources, reasons, identifiers, long)
            found, schema = planned.state, planned.table.collect_schema()
            self._progress("Writing the table", 0, 1)
            renamed = write(planned.table, drafts[0], recipes.described(planned.recipe, schema.names()))
            recipe = replace(planned.recipe, renamed=renamed)
            dictionary = listings.dictionary(found, recipe, schema, self.settings().small_count)
            formats.write_sheet(dictionary, drafts[1])
            formats.write_sheet(listings.rules(found, planned.columns), drafts[2])
            recipes.write_recipe(recipe, drafts[3])
            self._progress("Writing the table", 1, 1)
            return Exported(
                *files,
                rows=sum(source.exported_rows for source in recipe.sources),
                columns=len(schema) - 1,
                stacked=sum(len(column.rows) > 1 for column in planned.columns),
                noted=sum(map(bool, dictionary["notes"])),
                summary=self._summary(state),
            )

    def trace(
        self,
        column: str,
        row: int,
        table: PathLike | None = None,
        *,
        reviewed_only: bool = False,
        sources: Sequence[str] | None = None,
        long: bool = False,
    ) -> pl.DataFrame:
        """A cell's source value, rule and reviewer. `row` counts data rows from 1.

        The cell is in the exported `table`, whose recipe lies beside it, or else in what `export` would write now.
        """
        from plait.stages.trace import trace

        with self._opened() as (state, _):
            if table is None:
                recipe = self._plan(state, reviewed_only, sources, False, False, long).recipe
            else:
                recipe = recipes.read_recipe(recipes.beside(Path(table), "recipe.json"))
            hidden = self._harmonized(state).identifying(self.settings().identifiers)
            secret = {self._harmonized(state).variables[each].key for own in hidden for each in own.rows}
            return trace(recipe, Rows(state.sources, self._store.artifacts), column, row, secret)

    def report(self, path: PathLike) -> Summary:
        """Write one HTML page: concepts by source, timelines, distributions, checks and methods. It holds no rows."""
        from plait.stages.report import report

        with self._opened() as (state, result), replacing(Path(path)) as (draft,):
            page = report(self._harmonized(state), ingest.in_order(state.sources), result.options, self.settings())
            draft.write_text(page, encoding="utf-8")
            return self._summary(state)

    def crosswalk(self, path: PathLike, *, format: CrosswalkFormat = "sssom", reviewed_only: bool = False) -> Crosswalk:
        """Write the links as SSSOM, or links and rules as cchsflow's variable_details or Rmonize's elements."""
        from plait.stages.exchange_out import check_target, crosswalk

        check_target(Path(path), format)
        with self._opened() as (state, _), replacing(Path(path)) as (draft,):
            found = self._harmonized(state, reviewed_only=reviewed_only)
            return crosswalk(found, ingest.in_order(state.sources), self.settings(), format, draft)

    def _plan(
        self,
        state: State,
        reviewed_only: bool,
        sources: Sequence[str] | None,
        reasons: bool,
        identifiers: bool,
        long: bool,
    ) -> Plan:
        rows = Rows(ingest.in_order(state.sources), self._store.artifacts)
        wanted = [sources] if isinstance(sources, str) else sources
        found = self._harmonized(state, reviewed_only=reviewed_only, long=long)
        return plan(found, rows, self.settings(), wanted, reasons=reasons, identifiers=identifiers)

    @contextmanager
    def _opened(self) -> Iterator[tuple[State, Result]]:
        with self._store.opened() as state:
            if not state.result:
                raise InputError(f"{self.path} has no sources yet. Add some with: plait link DATA -p {self.path}")
            yield state, state.result

    def _harmonized(self, state: State, *, reviewed_only: bool = False, long: bool = False) -> Harmonization:
        state = replace(state, sources=ingest.in_order(state.sources))
        before, options, found = self._known or (State(), None, None)
        target = self.settings().target
        found = found if found and found.linked.target == target else None
        if not found or (before, options) != (state, (reviewed_only, long)):
            linked = found.linked if found and replace(before, decisions=state.decisions) == state else None
            artifacts = self._store.artifacts
            found = harmonize(state, artifacts, reviewed_only=reviewed_only, long=long, target=target, linked=linked)
            self._known = state, (reviewed_only, long), found
        return found

    def _summary(self, state: State) -> Summary:
        return listings.summary(state.sources, self._harmonized(state))


def _check_top(top: int) -> None:
    if not 1 <= top <= _MAX_TOP:
        raise InputError(f"--top must be from 1 to {_MAX_TOP:,}.")


def login_name() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return ""
