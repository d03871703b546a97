"""Where a table starts, and whether it starts with names, in text and in workbooks."""

import csv

import pytest
import xlsxwriter

from hashweave.readers.tables import open_table


@pytest.fixture(params=["csv", "xlsx"])
def read(request, tmp_path):
    """Read lines that are written with / between them."""

    def read(text):
        rows, path = list(csv.reader(text.split(" / "))), tmp_path / f"t.{request.param}"
        if request.param == "csv":
            path.write_text(text.replace(" / ", "\n") + "\n")
        else:
            with xlsxwriter.Workbook(path, {"strings_to_urls": False}) as book:
                sheet = book.add_worksheet()
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        table = open_table(path)
        return table, [row for batch in table.batches() for row in batch.frame.rows()]

    return read


def cells(text):
    return [tuple(cell or None for cell in line.split(",")) for line in text.split(" / ") if line]


@pytest.mark.parametrize(
    "text",
    [
        "Ann Lee,ann@mail.test / Bo Wu,bo.wu7@post.test / Cy Day,cy@mail.test",
        "Ann,1990-01-31 / Bo,1985-12-01 / Ann,1990-01-31",
        "Ann,(020) 555-0100,Kansas City / Bo,(020) 555-0199,Leeds",
        "Ann,0612345678 / Bo,0698765432",
        "KX-104,lamp,12.5 / PB-977,desk,80 / AA-310,stool,15",
        "lamp,https://shop.test/lamp / desk,http://shop.test/d?x=1",
        "1,lamp / 2,desk / 3,stool",
        "c08,lamp / c09,desk / c10,stool",
        "Ann,,ann@mail.test / Bo,Leeds,bo@mail.test / Cy,York,cy@mail.test",
        "Ann,NA,31.01.1990 / Bo,5,01.12.1985 / Cy,7,02.02.2002",
        "ann@mail.test / bo@mail.test / cy@mail.test",
    ],
)
def test_a_first_row_like_the_others_is_a_record(read, text):
    table, rows = read(text)
    assert rows == cells(text)
    assert table.columns == [f"column_{n + 1}" for n in range(len(rows[0]))]
    assert ["read as a record" in note for note in table.notes] == [True]


@pytest.mark.parametrize(
    "text",
    [
        "Kunde,Ort / Ann,Leeds / Bo,York",
        "Kunde,Geboren / Ann,1990-01-31 / Bo,offen / Cy,1985-12-01 / Di,1970-03-04",
        "Land,2023,2024 / Peru,1500,2023 / Chad,1800,2100",
        "Land,2023,2024 / Peru,closed,open / Chad,1800,2100 / Mali,5,6",
        "Kunde,2024-01-01,2024-02-01 / Ann,5,6 / Bo,7,8",
        "Kunde,2024-01-01 / Ann,present / Bo,absent / Cy,present",
        "0,1 / 1,5 / 2,7 / 3,9",
        "0 / 1 / 2 / 3",
        "item1,item2 / item2,item9 / item3,item4 / item4,item7",
        "name,FY2023 / Ann,AB1234 / Bo,CD5678",
        "Zeit,Masse / sec,kg / 1,2.5 / 2,3.5",
        "table,column / customer,name / customer,city / product,price",
        "Created by,State / Ann,open /  / Bo,closed / Cy,open",
        "Q1: age,Q2: town / young,Leeds / old,York",
        "Name:,Town: / Ann,Leeds / Bo,York",
    ],
)
def test_a_true_header_stays_one(read, text):
    table, rows = read(text)
    assert [tuple(table.columns), *rows] == cells(text)


@pytest.mark.parametrize(
    "text", ["Ann,Leeds / Bo,York / Cy,Leeds", "Ann,soon,a@mail.test / Bo,5,b@mail.test"]
)
def test_a_doubtful_header_is_noted(read, text):
    assert "If it is a record, add a header" in read(text)[0].notes[0]


@pytest.mark.parametrize(
    "details",
    [
        "Report date,2024-01-31",
        "Report date,2024-01-31 / ",
        "Report date,2024-01-31 / Prepared by,Ann Lee",
        "Client:,Acme / Region:,North",
        "Client: Acme / Date: 2024-01-31",
        "Stock list / Exported,31.01.2024 09:30 / Rows,3",
        "Report date,2024-01-31,Desk,North",
    ],
)
@pytest.mark.parametrize(
    "text",
    [
        "Kunde,Ort / Ann,Leeds / Bo,York / Cy,Hull / Di,Bath",
        "Kunde,Geboren / Ann,1990-01-31 / Bo,1985-12-01 / Cy,1970-03-04 / Di,1960-05-06",
        "name,town,age / Ann,Leeds,34 / Bo,York,39 / Cy,Hull,54 / Di,Bath,64",
        "Nr,Kunde,Ort,Land / 7,Ann,Leeds,GB / 9,Bo,York,GB / 4,Cy,Hull,GB / 1,Di,Bath,GB",
    ],
)
def test_details_above_the_header_are_skipped(read, details, text):
    table, rows = read(f"{details} / {text}")
    assert [tuple(table.columns), *rows] == cells(text)
    assert "skipped the text above it" in table.notes[0]


@pytest.mark.parametrize("details", ["Client,Acme", "Client,Acme / Year,2024", "Year,2024 / "])
def test_plain_details_give_way_to_usual_names(read, details):
    assert read(f"{details} / name,city / Ann,Leeds / Bo,York")[0].columns == ["name", "city"]


def test_a_title_above_a_table_with_no_header(read):
    table, rows = read("Members /  / Ann,ann@mail.test / Bo,bo@mail.test / Cy,cy@mail.test")
    assert (len(rows), next(table.batches()).positions[0]) == (3, 3)
