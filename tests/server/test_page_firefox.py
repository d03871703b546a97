"""The main journeys again, in headless Firefox."""

import os
import shutil

import pytest

from tests.optional import missing
from tests.server.browsing import ask
from tests.server.firefox import ENTER, running, until


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        missing("Firefox is not on PATH, and FIREFOX does not name it")
    with running(program, tmp_path_factory.mktemp("firefox")) as browser:
        browser.do("SetWindowRect", width=1200, height=700)
        yield browser


def test_one_form_and_a_record_in_full(firefox, shop_address, products):
    firefox.do("Navigate", url=shop_address)
    firefox.type("#fields label:nth-child(2) input", "bose")
    firefox.type("#where", "price > 300")
    firefox.type("#text", f"radio{ENTER}")
    firefox.shows("#status", "10 hits for “radio” and brand “bose” with the filter price > 300")
    firefox.shows(".hit h3", "bose radio")
    firefox.click("[aria-label='Remove the field brand']")
    firefox.shows("#status", "10 hits for “radio” with the filter price > 300")

    firefox.do("Navigate", url=f"{shop_address}#text=markup")
    firefox.shows(".hit h3", products[-1]["name"])
    firefox.click(".hit .actions :last-child")
    firefox.shows("dialog[open] dd", products[-1]["id"], products[-1]["name"])
    assert firefox.texts(":is(main, dialog) :is(img, script, b)") == []

    firefox.do("Navigate", url=f"{shop_address}docs")
    firefox.shows("section h2", "POST /search")


def test_pictures_by_back_and_reload(firefox, gallery_address, gallery_file):
    def stands_at(id, scroll):
        firefox.shows("#status", f"20 hits for picture {id}.png")
        assert firefox.value("document.querySelector('.hit').dataset.id") == id
        assert firefox.value("Math.round(scrollY)") == scroll
        for part in (".drop", ".hit"):
            until(
                lambda part=part: firefox.value(
                    f"document.querySelector('{part} img')?.naturalWidth"
                )
            )

    firefox.do("Navigate", url=gallery_address)
    firefox.type("#login:not([hidden]) input", f"sesame{ENTER}")
    for id, scroll in [("0-8", 300), ("0-0", 200)]:
        firefox.type("input[type=file]", gallery_file.parent / f"images/{id}.png")
        stands_at(id, 0)
        firefox.value(f"scrollTo(0, {scroll})")
    firefox.do("Back")
    stands_at("0-8", 300)
    firefox.do("Refresh")
    stands_at("0-8", 300)
    firefox.do("Forward")
    stands_at("0-0", 200)


def test_clusters_and_answers_by_keyboard(firefox, serve, customers):
    address = serve(customers, token="sesame", writable=True)
    (cluster,) = ask(address, "clusters?count=1")["clusters"]
    pairs = [(q["left_id"], q["right_id"]) for q in ask(address, "questions")["questions"]]
    firefox.do("Navigate", url=f"{address}#screen=clusters")
    firefox.type("#login:not([hidden]) input", f"sesame{ENTER}")
    firefox.shows(".cluster tbody th", *(member["id"] for member in cluster["records"]))
    assert firefox.texts(".cluster mark")

    firefox.click("#to-questions")
    firefox.shows("#question thead button", *pairs[0])
    firefox.press("ysyu")
    firefox.shows("#question thead button", *pairs[2])
    firefox.press("n")
    firefox.do("Refresh")
    firefox.shows("#question thead button", *pairs[3])
    firefox.click("#save")
    firefox.shows("#tally", "2 answers, 1 skipped, all saved")
    assert ask(address, "clusters")["summary"]["answers"] == 2

    firefox.click("#download")
    file = firefox.downloads / "answers.csv"
    text = until(lambda: file.exists() and file.read_text("utf-8-sig"))
    assert [line.rsplit(",", 2)[0] for line in text.splitlines()[1:]] == [
        '"{}","{}",yes'.format(*pairs[0]),
        '"{}","{}",no'.format(*pairs[2]),
    ]
