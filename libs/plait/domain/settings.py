"""What `plait.yaml` states because the data files cannot."""

import msgspec


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # The column or columns that identify a row: one answer for all sources, or one per source.
    keys: str | list[str] | dict[str, str | list[str]] = []
    identifiers: list[str] = []  # variables, as `name` or `source:name`, that exports leave out
    shared_people: list[list[str]] = []  # groups of sources that must not be stacked together

    def key_of(self, source: str) -> list[str]:
        key = self.keys.get(source, []) if isinstance(self.keys, dict) else self.keys
        return [key] if isinstance(key, str) else key
