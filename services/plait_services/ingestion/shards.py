"""A large export is recoded source by source on Ray, and then only joined here."""

from dataclasses import replace
from typing import Any

import msgspec
import polars as pl

from plait import formats
from plait.domain.recipe import Recipe
from plait.domain.source import Source
from plait.stages.export import Plan
from plait.stages.rows import Rows
from plait.stages.stacking import blocks, with_formulas
from plait_services.runtime import cluster
from plait_services.runtime.methods import Planning


class Sharding(Planning):
    def _plan(self, *arguments: Any, **keywords: Any) -> Plan:
        planned, config = super()._plan(*arguments, **keywords), self.backend.config
        recipe = planned.recipe
        cells = len(recipe.columns) * sum(source.exported_rows for source in recipe.sources)
        if not config.ray_address or cells < config.ray_export_from:
            return planned
        ray = cluster.connected(config)
        stored = ray.put(msgspec.json.encode([recipe, self.state.sources]))
        storage, write = self.backend.projects.storage(self.hosted.id), ray.remote(_write_shard)
        tasks = [write.remote(storage, stored, source.name) for source in recipe.sources]
        shards = cluster.results(tasks, lambda done: self._progress("Recoding sources", done, len(tasks)))
        table = pl.concat([pl.scan_parquet(self.artifacts.path(each), glob=False) for each in shards], parallel=False)
        return replace(planned, table=with_formulas(recipe, table))


def _write_shard(storage: str, stored: bytes, source: str) -> str:
    """One source's part of an export."""
    recipe, sources = msgspec.json.decode(stored, type=tuple[Recipe, list[Source]])
    recipe = replace(recipe, sources=[each for each in recipe.sources if each.name == source])
    with cluster.artifacts_at(storage) as artifacts:
        rows = Rows([each for each in sources if each.name == source], artifacts)
        shard = artifacts.scratch(".parquet")
        formats.table_writer(shard)(pl.concat(blocks(recipe, rows), parallel=False), shard)
        return artifacts.put(shard)
