import pytest

from hashweave.tables.cells.dates import DateStyle, infer_date_style

SPELLINGS = """1951-03-22; 1951/3/22; 22/03/1951; 3/22/1951; 22.3.51; 19510322; 22031951; 22-Mar-51;
March 22nd, 1951; Thursday, 22 March 1951; 22. März 1951; 22 de marzo de 1951; 22 марта 1951 г.;
1951年3月22日; 1951년 3월 22일; 1951-03-22T00:00:00Z; 3/22/1951 12:00 AM; ٢٢/٠٣/١٩٥١"""


@pytest.mark.parametrize("text", SPELLINGS.split(";"))
def test_any_usual_spelling(text):
    assert DateStyle().day(text.strip()) == (1951, 3, 22)


@pytest.mark.parametrize(
    ("beside", "expected"), [("25/12/2020", (2021, 4, 3)), ("12/25/2020", (2021, 3, 4))]
)
def test_the_column_decides_whether_the_day_comes_first(beside, expected):
    assert infer_date_style(["03/04/2021", beside]).day("03/04/2021") == expected


@pytest.mark.parametrize(
    "texts",
    [["1.2.3", "2.0.1"], ["555-123-4567"], ["12345678", "87654321"], ["May", "June"], ["10.5"]],
)
def test_what_only_looks_like_dates(texts):
    assert infer_date_style(texts) is None
