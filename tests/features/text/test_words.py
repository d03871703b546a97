import hashlib
from importlib.resources import files

import pytest

from hashweave.features.text.words import as_label, folded_column
from hashweave.tables.cells.alphabet import fold, in_latin
from tests.features.text import plain


def cleaned(*texts):
    """By the plain rules, which test_native_tokens.py holds the core to."""
    return [" ".join(plain.cleaned(row)) for row in folded_column(texts).split("\0")[:-1]]


ALIKE = """PS-LX350H = PSLX350H = ps.lx350h
Jean-Pierre = Jean Pierre = jean–pierre
O'Neil = O’Neil = ONeil
U.S.A. = USA
2.5 mg = 2,5 mg
0.5 l = .5 l
1,000 pieces = 1000 pieces
½ inch = 1/2 inch
Ben &amp; Jerry&#39;s = <b>ben</b> jerrys
Crème BRÛLÉE = Cre\u0300me brulee
Straße ＡＢＣ１２ = STRASSE abc12
Sıtkı Işık İpek = SITKI IŞIK İPEK = Sitki Isik Ipek
Œuvre Ærø Łódź Đặng Þór = oeuvre aero lodz dang thor
Иван Петров = Ivan Petrov
Νίκος = Nikos
مكتبـــة = مكتبه = مَكْتَبَة
إيمان = ايمان
ليلى = ليلي = لیلی
١٢٣ = 123
ｶﾞｽ = ガス = カ\u3099ス"""

APART = """2.5 mg | 25 mg | 2 5 mg
1/2 inch | 12 inch | 1.2 inch
C | C++ | C#
F | F#
A | A+ | A-
-5 degrees | 5 degrees
<30 | >30 | 30
50% | $50 | 50
1-2 kg | 12 kg
किताब | कताब
カス | ガス"""


@pytest.mark.parametrize("line", ALIKE.splitlines())
def test_spellings_of_one_thing_meet(line):
    texts = line.split(" = ")
    (spelling,) = {*cleaned(*texts), *(cleaned(text)[0] for text in texts)}
    assert spelling


@pytest.mark.parametrize("line", APART.splitlines())
def test_marks_that_carry_meaning_stay(line):
    texts = line.split(" | ")
    assert len(set(cleaned(*texts))) == len(texts)


def test_rows_stay_apart_whatever_they_hold():
    assert cleaned("a\0b\ud800c", "", "hot🔥deal", "-") == ["a b c", "", "hot 🔥 deal", ""]


def test_a_label_keeps_its_punctuation():
    assert as_label("  São   PAULO/SP ") == "sao paulo/sp"


def test_other_scripts_get_a_second_spelling():
    assert in_latin(fold("さくら tea")).split() == ["sakura"]


def test_a_character_that_only_some_pythons_know_is_a_word():
    assert cleaned("5\u20c1only") == ["5 \u20c1 only"]


def test_the_alphabet_that_codes_depend_on_is_frozen():
    packed = files("hashweave.tables.cells").joinpath("alphabet-1.txt.xz").read_bytes()
    assert hashlib.sha256(packed).hexdigest() == (
        "2bd184e5801716bcbb4a53554e94d0d48bbd35c7682841d78715d31152a74e97"
    )
