"""Alembic migrations of the record. A revision's id is the project format version that it leads to."""
