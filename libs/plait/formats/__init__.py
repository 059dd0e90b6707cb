"""Files in and out: data tables, codebooks, and the sheets that people edit."""

from plait.formats.cases import reports_in
from plait.formats.codebooks import open_codebook, read_codebook
from plait.formats.codebooks.model import Codebook, Field
from plait.formats.files import may_be_fixed_width, table_name
from plait.formats.fixed_width import is_delimited
from plait.formats.sheets import read_sheet, write_sheet
from plait.formats.tables import read_table, store_frame
from plait.formats.writers import table_writer

__all__ = [
    "Codebook",
    "Field",
    "is_delimited",
    "may_be_fixed_width",
    "open_codebook",
    "read_codebook",
    "read_sheet",
    "read_table",
    "reports_in",
    "store_frame",
    "table_name",
    "table_writer",
    "write_sheet",
]
