import io

import pytest
import xlsxwriter

from howsure.files import ReadOptions, open_table


@pytest.fixture(scope="session")
def load():
    """Load text or bytes: the columns in `roles`, or else all of them."""

    def run(content, roles=None, **settings):
        raw = content.encode() if isinstance(content, str) else content
        source = open_table(raw, ReadOptions(**settings), "file")
        return source.load(roles) if roles else source.load_all()

    return run


@pytest.fixture(scope="session")
def table(load):
    """Like `load`, giving a dictionary of lists."""
    return lambda *args, **settings: load(*args, **settings).frame.to_dict(as_series=False)


@pytest.fixture(scope="session")
def workbook():
    """Save sheets, each a list of rows, as XLSX bytes."""

    def save(corner=(0, 0), **sheets):
        out = io.BytesIO()
        with xlsxwriter.Workbook(out, {"default_date_format": "dd/mm/yyyy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(corner[0] + number, corner[1], row)
        return out.getvalue()

    return save
