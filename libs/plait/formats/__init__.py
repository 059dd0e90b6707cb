"""Files in and out: data tables, codebooks, and the sheets that people edit."""

from plait.formats.codebook import read_codebook
from plait.formats.files import table_name
from plait.formats.sheets import read_sheet, write_sheet
from plait.formats.tables import read_table, store_frame
from plait.formats.writers import table_writer

__all__ = ["read_codebook", "read_sheet", "read_table", "store_frame", "table_name", "table_writer", "write_sheet"]
