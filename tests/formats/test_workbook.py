from datetime import date, datetime

import pytest
import xlsxwriter


@pytest.fixture
def workbook(tmp_path):
    def write(*sheets):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
            for rows in sheets:
                sheet = book.add_worksheet()
                for corner, cells in rows.items():
                    sheet.write_row(corner, cells)
        return tmp_path / "a.xlsx"

    return write


def test_cells_keep_their_values(read, workbook):
    sheet = {
        "B2": ["Wave 2"],
        "B4": ["id", "x", "day", "at", "flag", "mixed", "big"],
        "B5": ["007", 0.123456789012345, date(2020, 1, 2), datetime(2020, 1, 2, 8, 30), True, 1, 123456789012345],
        "B7": [12, 2.5e-12, "NA", None, False, "Unknown", 1],
    }
    assert read(workbook({}, sheet))[0].rows() == [
        ("007", 0.123456789012345, date(2020, 1, 2), datetime(2020, 1, 2, 8, 30), "true", "1", 123456789012345),
        ("12", 2.5e-12, None, None, "false", "Unknown", 1),
    ]


def test_a_message_gives_the_row_that_excel_shows(refusal, workbook):
    assert "line 6: is a total" in refusal(workbook({"A3": ["a", "b"], "A4": [1, 2], "A5": [2, 2], "A6": ["Total", 4]}))


def test_no_sheet_is_dropped_silently(refusal, workbook):
    sheet = {"A1": ["a"], "A2": ["SECRET"]}
    assert "('Sheet1', 'Sheet2')" in refusal(workbook(sheet, sheet))
    assert "empty" in refusal(workbook({}))


def test_a_far_cell_is_refused_before_memory_is_taken(refusal, workbook):
    assert "the limit is" in refusal(workbook({"A1": ["a"], "XFD1048576": [1]}))
