"""Where a table starts, and whether it starts with names, in text and in workbooks."""

import csv

import pytest
import xlsxwriter

from hashweave.tables.readers import open_table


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


FIGURES = "North,1,2,3,4 / South,5,6,7,8 / East,9,10,11,12 / West,13,14,15,16"
JOINED = ["Region", "2020 Men", "2020 Women", "2021 Men", "2021 Women"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Region,2020,,2021, / ,Men,Women,Men,Women", JOINED),
        (",2020,,2021, / Region,Men,Women,Men,Women", JOINED),
        ("Region,2020,2020,2021,2021 / Region,Men,Women,Men,Women", JOINED),
        (",2020,2020,2021,2021 / ,Men,Women,Men,Women / Region,,,,", JOINED),
        ("Table 3: People,,,, / ,,,, / Region,2020,,2021, / ,Men,Women,Men,Women", JOINED),
        (
            "Region,Men,,Women, / ,2020,2021,2020,2021",
            ["Region", "Men 2020", "Men 2021", "Women 2020", "Women 2021"],
        ),
        (
            ",Men,,Women, / Region,2020,2021,2020,2021",
            ["Region", "Men 2020", "Men 2021", "Women 2020", "Women 2021"],
        ),
        (
            "Dataset:,People / Updated:,May / Unit,,Number / ,,,, / Region,2019,2020,2021,2022",
            ["Region", "2019", "2020", "2021", "2022"],
        ),
        (
            "Region,People,,, / ,2020,,2021, / ,Men,Women,Men,Women",
            ["Region", *(f"People {name}" for name in JOINED[1:])],
        ),
        (
            "Region,Area,People,, / ,,All,Men,Women / ,km2,thousand,thousand,thousand",
            ["Region", "Area km2", *(f"People {n} thousand" for n in ("All", "Men", "Women"))],
        ),
    ],
)
def test_a_header_of_several_rows_is_read_as_one(read, header, names):
    table, rows = read(f"{header} / {FIGURES}")
    assert (table.columns, rows) == (names, cells(FIGURES))


@pytest.mark.parametrize(
    "text",
    [
        "name,phone,phone,size / ,555 0101,555 0102,3 / Ann,555 0103,,4 / Bo,555 0104,555 0105,5",
        "name,size,,note / ,3,x,new / Ann,4,,old / Bo,5,y,old",
        "name,city,,note / ,York,x,new / Ann,Bath,,old / Bo,Ely,y,old",
        ",name,,born / 0,Ann,x,1950 / 1,Bo,y,1951 / 2,Cy,z,1952",
        ",2020,2021,2022 / Albania,..,..,.. / Chad,1,2,3 / Peru,4,5,6 / Togo,7,8,9",
        ",lead,zinc,iron / Site A,<0.5,<0.1,ND / Site B,1.5,2.5,3 / Site C,4,5.5,6",
        "name,age,,score / Ann Lee,unknown,x,absent / Bo Li,31,y,7 / Cy Ko,45,z,9",
        "name,price,cost / lamp,ask,ask / " + " / ".join(f"desk {n},{n},7" for n in range(30)),
        "name,price,price / lamp,ask,ask / desk,3,4 / bed,5,6 / mat,7,8",
    ],
)
def test_a_first_record_with_gaps_is_no_part_of_the_header(read, text):
    assert read(text)[1] == cells(text)[1:]


@pytest.mark.parametrize(
    "below",
    [
        "Geography,Estimate!!Total,Estimate!!Men",
        "Code,ABMI,YBHA / Unit,million,million / Notes,,",
        ",kg,EUR",
    ],
)
def test_rows_that_describe_the_columns_are_no_records(read, below):
    body = " / ".join(f"Area {n},{n}.5,{n * 7}" for n in range(30))
    table, rows = read(f"GEO_ID,B01,B02 / {below} / {body}")
    assert (table.columns, rows) == (["GEO_ID", "B01", "B02"], cells(body))
    assert "describes the columns" in table.notes[-1]


def test_a_header_of_two_rows_above_text(read):
    table, rows = read("Name,Address, / ,Street,Town / Ann,Mill Road,York / Bo,High Street,Bath")
    assert (table.columns, len(rows)) == (["Name", "Address Street", "Address Town"], 2)


@pytest.mark.parametrize("shift", [0, 1, 2])
def test_labels_to_the_left_of_a_table(read, shift):
    lines = [",,,,"] * shift + ["name,city,phone,born"]
    lines += [f"Ann {n},York,555 010{n},1950-01-0{n}" for n in range(1, 10)]
    labels = ["Report,Members,,", "Printed,2 May 2024,,"] + [",,,"] * len(lines)
    table, rows = read(" / ".join(label + line for label, line in zip(labels, lines, strict=False)))
    assert table.columns[-4:] == ["name", "city", "phone", "born"]
    assert [row[-4:] for row in rows] == cells(" / ".join(lines[shift + 1 :]))
