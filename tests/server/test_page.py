"""The search screen in headless Chromium."""

import json
import random
import re

import pytest

from hashweave import Collection
from tests.server.browsing import PHONE, ask, fits_the_window, ids_of, ids_shown, log_in, search

ESSAY = " ".join(f"word{number}" for number in range(400)) + " finis"


@pytest.fixture
def status(page):
    return page.get_by_role("status")


@pytest.fixture
def picture(gallery_file):
    return lambda id: gallery_file.parent / f"images/{id}.png"


def upload(page, file):
    page.locator("input[type=file]").set_input_files(file)


def wide_rows():
    rng = random.Random(0)
    return [
        {"id": f"r{row}"} | {f"trait_{n}": rng.choice(["oak", "elm", "fir"]) for n in range(33)}
        for row in range(60)
    ]


def test_words_fields_and_filter_combine_and_each_can_go(page, expect, status, shop_address):
    page.goto(shop_address)
    expect(page.locator("#summary")).to_have_text("13 records")
    brand, where = (
        page.get_by_role("textbox", name="brand"),
        page.get_by_label("Filter", exact=True),
    )
    page.get_by_role("searchbox").fill("radio")
    brand.press_sequentially("bose")
    where.fill("price > 300")
    page.get_by_role("button", name="Search", exact=True).click()
    expect(status).to_have_text("10 hits for “radio” and brand “bose” with the filter price > 300")
    body = {"text": "radio", "query": {"brand": "bose"}, "where": "price > 300", "k": 20}
    assert ids_shown(page) == ids_of(ask(shop_address, "search", json=body))
    assert ids_shown(page)[0] == "bose-radio"

    for name, left, values in [
        ("the words", "10 hits for brand “bose” with the filter price > 300", ["", "bose"]),
        ("the field brand", "10 hits for “radio” with the filter price > 300", ["radio", ""]),
        ("the filter", "13 hits for “radio” and brand “bose”", ["radio", "bose"]),
    ]:
        page.get_by_role("button", name=f"Remove {name}").click()
        expect(status).to_contain_text(left)
        assert [page.get_by_role("searchbox").input_value(), brand.input_value()] == values
        page.go_back()
        expect(status).to_contain_text("“radio” and brand “bose” with the filter")
        expect(where).to_have_value("price > 300")

    page.get_by_role("button", name="Clear all").click()
    expect(page.locator(".hit")).to_have_count(0)
    expect(where).to_have_value("")


def test_like_names_its_record_and_erases_nothing(page, expect, status, shop_address):
    page.goto(f"{shop_address}#text=bose turntable")
    page.get_by_text("More like this").first.click()
    expect(status).to_contain_text("12 hits like bose turntable (bose-turntable)")
    expect(page.get_by_role("searchbox")).to_have_value("bose turntable")
    page.get_by_label("Filter", exact=True).fill("price < 300")
    page.keyboard.press("Enter")
    expect(status).to_contain_text("2 hits like bose turntable (bose-turntable) with the filter")
    with page.expect_request("**/similar"):
        page.keyboard.press("Enter")
    page.get_by_role("button", name="Remove the record").click()
    expect(status).to_contain_text("2 hits for “bose turntable” with the filter")
    page.go_back()
    expect(status).to_contain_text("hits like")
    search(page, "radio")
    expect(status).to_contain_text("for “radio”")


def test_what_is_not_yet_sent_outlasts_a_reload_and_another_screen(page, expect, shop_address):
    page.goto(f"{shop_address}#text=radio")
    expect(page.locator(".hit").first).to_be_visible()
    brand = page.get_by_role("textbox", name="brand")
    brand.fill("half a wo")
    page.reload()
    expect(brand).to_have_value("half a wo")
    page.get_by_role("link", name="Clusters").click()
    expect(page.get_by_role("heading", name="Clusters", exact=True)).to_be_visible()
    page.get_by_role("link", name="Search").click()
    expect(page.get_by_role("status")).to_have_text("13 hits for “radio”")
    expect(brand).to_have_value("half a wo")


def test_the_text_of_records_stays_text(page, expect, status, shop_address, products):
    odd = products[-1]
    page.goto(shop_address)
    expect(page.locator("#fields")).to_contain_text("<b>note</b>")
    search(page, odd["name"])
    expect(page.locator(".hit h3").first).to_have_text(odd["name"])
    page.get_by_text("More like this").first.click()
    expect(status).to_contain_text(f"({odd['id']})")
    page.go_back()
    page.get_by_text("In full").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(odd["<b>note</b>"])
    assert page.locator(":is(main, dialog) :is(img, script, b)").count() == 0
    page.get_by_role("link", name="Its cluster").click()
    expect(page.locator(".cluster td").first).to_have_text(odd["name"])
    assert page.locator("main :is(img, script, b)").count() == 0


def test_a_picture_combines_with_the_rest(page, expect, status, gallery_address, picture):
    log_in(page, gallery_address, "wröng€")
    expect(page.get_by_role("alert")).to_contain_text("not the server's token")
    log_in(page, gallery_address)
    search(page, "red")
    page.get_by_label("Filter", exact=True).fill("caption != 'red circle'")
    upload(page, picture("0-8"))
    expect(status).to_contain_text("“red” and picture 0-8.png with the filter caption !=")
    request = json.dumps({"text": "red", "where": "caption != 'red circle'", "k": 20})
    sent = {"files": {"image": picture("0-8").read_bytes()}, "data": {"request": request}}
    assert ids_shown(page) == ids_of(ask(gallery_address, "search/image", **sent))

    page.get_by_role("button", name="Remove the words").click()
    first = page.locator(".hit").first
    expect(first).to_have_attribute("data-id", "0-8")
    expect(first.locator("img")).to_have_js_property("naturalWidth", 128)
    search(page, "green")
    expect(status).to_contain_text("“green” and picture 0-8.png")
    page.get_by_role("button", name="Remove the picture").click()
    expect(status).to_contain_text("for “green” with the filter")
    expect(page.locator(".drop img")).to_have_count(0)


def test_a_refused_upload_is_not_attached(page, expect, status, gallery_address, picture, tmp_path):
    log_in(page, gallery_address)
    upload(page, picture("0-8"))
    expect(status).to_contain_text("picture 0-8.png")
    for name, size, cause in [
        ("notes.png", 9, "it is not a sound"),
        ("huge.png", 21_000_000, "It has 21 MB, and a picture must have less than 20 MB."),
    ]:
        (tmp_path / name).write_bytes(bytes(size))
        upload(page, tmp_path / name)
        expect(page.get_by_role("alert")).to_contain_text(f"{name} was not attached.")
        expect(page.get_by_role("alert")).to_contain_text(cause)
    search(page, "star")
    expect(status).to_contain_text("“star” and picture 0-8.png")
    expect(page.get_by_role("alert")).to_have_count(0)

    # A sound picture is not blamed for the filter's fault.
    page.get_by_label("Filter", exact=True).fill("captoin = 'x'")
    upload(page, picture("0-1"))
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'caption'")
    expect(page.locator(".drop img")).to_have_attribute("alt", "0-1.png")


@pytest.mark.parametrize("way", ["drop", "paste"])
def test_a_picture_is_dropped_or_pasted(page, expect, gallery_address, picture, way):
    log_in(page, gallery_address)
    expect(page.locator(".drop")).to_be_visible()
    script = """([bytes, way]) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], "given.png", { type: "image/png" }));
        const options = { bubbles: true, dataTransfer: data, clipboardData: data };
        const Kind = way === "drop" ? DragEvent : ClipboardEvent;
        document.body.dispatchEvent(new Kind(way, options));
    }"""
    page.evaluate(script, [list(picture("0-4").read_bytes()), way])
    expect(page.locator(".hit").first).to_have_attribute("data-id", "0-4")


def test_each_entry_has_its_own_picture_hits_and_place(page, expect, gallery_address, picture):
    def stands_at(id, scroll):
        expect(page.locator(".hit").first).to_have_attribute("data-id", id)
        expect(page.locator(".drop img")).to_have_attribute("alt", f"{id}.png")
        assert page.evaluate("scrollY") == scroll

    log_in(page, gallery_address)
    for id, scroll in [("0-8", 400), ("0-0", 250)]:
        upload(page, picture(id))
        stands_at(id, 0)
        page.evaluate("y => scrollTo(0, y)", scroll)
    page.go_back()
    stands_at("0-8", 400)
    page.go_forward()
    stands_at("0-0", 250)
    page.reload()
    stands_at("0-0", 250)
    page.go_back()
    stands_at("0-8", 400)


def test_a_picture_that_is_gone_is_said_to_be(page, expect, status, gallery_address):
    log_in(page, f"{gallery_address}#text=star&picture=unknown&file=cat.png&image=file")
    expect(page.get_by_role("note")).to_contain_text("no longer has the picture cat.png")
    expect(page.locator("#asked")).to_have_text(re.compile(r"^\d+ hits for “star”$"))
    search(page, "circle")
    expect(status).to_have_text(re.compile(r"^\d+ hits for “circle”$"))


def test_back_returns_to_the_button_that_was_pressed(page, expect, status, shop_address):
    page.goto(f"{shop_address}#text=radio")
    button = page.get_by_text("More like this").last
    button.focus()
    scroll = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(status).to_contain_text("hits like")
    assert page.evaluate("scrollY") == 0 < scroll
    page.go_back()
    expect(button).to_be_focused()
    assert page.evaluate("scrollY") == scroll


def test_a_slow_answer_does_not_replace_a_later_one(page, expect, status, shop_address):
    held = []
    page.goto(shop_address)
    page.route("**/search", lambda route: held.append(route), times=1)
    with page.expect_request("**/search"):
        search(page, "radio")
    search(page, "denon speaker")
    expect(status).to_contain_text("“denon speaker”")
    held[0].fulfill(json={"hits": []})
    page.get_by_text("In full").first.click()
    assert status.text_content() == "13 hits for “denon speaker”"


def test_the_count_and_the_fields_follow_the_collection(page, expect, serve, products, tmp_path):
    page.clock.install()
    page.goto(f"{serve(products)}#text=radio")
    expect(page.locator(".hit")).to_have_count(13)
    name, brand = (page.locator("#fields").get_by_label(column) for column in ("name", "brand"))
    brand.fill("bose")
    name.fill("half a wo")
    with Collection.open(tmp_path / "own.hw") as shop:
        shop.upsert([{"id": "new", "name": "pocket radio"}])
        page.clock.fast_forward(5000)
        expect(page.locator("#summary")).to_have_text("14 records")
        page.get_by_role("button", name="Refresh").click()
        expect(page.locator(".hit")).to_have_count(14)
        name.focus()
        shop.refit(ignore=["brand", "price"])
    page.clock.fast_forward(5000)
    expect(page.locator("#fields").get_by_label("price")).to_have_count(0)
    expect(page.get_by_label("brand not a source")).to_have_value("bose")
    expect(name).to_be_focused()
    page.keyboard.type("rd")
    expect(name).to_have_value("half a word")
    expect(page.get_by_role("searchbox")).to_have_value("radio")


def test_a_wide_table_keeps_its_filter_near_and_names_its_sources(page, expect, status, serve):
    address = serve(wide_rows())
    page.goto(f"{address}#like=r0")
    expect(status).to_have_text("20 hits like record r0")
    assert page.locator("#fields input").count() == 33
    expect(page.get_by_label("Filter", exact=True)).to_be_in_viewport(ratio=1)

    (hit,) = ask(address, "similar", json={"id": "r0", "k": 1, "explain": True})["hits"]
    parts = {name[6:]: part for name, part in hit.items() if name[:6] == "share." and part > 0}
    page.get_by_text("In full").first.click()
    rows = page.get_by_role("dialog").get_by_role("listitem").all_text_contents()
    told = {name: int(share[:-1]) for name, share in map(str.split, rows)}
    assert len(told) > 8
    total = sum(parts.values())
    assert told == pytest.approx({name: 100 * part / total for name, part in parts.items()}, abs=1)
    page.keyboard.press("Escape")

    page.set_viewport_size(PHONE)
    page.get_by_label("Filter", exact=True).fill("trait_0 = 'oak'")
    page.get_by_label("trait_32").fill("elm")
    page.keyboard.press("Enter")
    expect(page.locator("#asked")).to_contain_text("“elm” with the filter trait_0 = 'oak'")
    for part in ("#where", "#asked", ".hit >> nth=0"):
        expect(page.locator(part)).to_be_in_viewport()
    assert fits_the_window(page)


def test_long_values_and_vectors_can_be_read_in_full(page, expect, serve):
    rng = random.Random(0)
    rows = [
        {"id": n, "name": name, "score": 2**60 + n, "story": f"{name} {ESSAY}"}
        | {"vector": [rng.randrange(99) / 4 for _ in range(16)]}
        for n, name in enumerate(["red fox", "grey owl", "brown hare"])
    ]
    page.goto(f"{serve(rows)}#text=fox")
    expect(page.locator(".hit").first).to_contain_text(f"score {2**60}")
    with page.expect_response("**/search") as later:
        search(page, "grey owl")
    assert {"vector", "story", "record.score"} - later.value.json()["hits"][0].keys() == {"vector"}
    expect(page.locator(".hit h3").first).to_have_text("grey owl")
    assert "finis" not in page.locator("#hits").text_content()
    page.get_by_text("In full").first.click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(rows[1]["story"])
    dialog.get_by_text("16 numbers").click()
    expect(dialog).to_contain_text(", ".join(f"{x:g}" for x in rows[1]["vector"]))


def test_mistakes_are_told_in_plain_words(page, expect, status, shop_address):
    alert = page.get_by_role("alert")
    page.goto(f"{shop_address}#where=price > 5000")
    expect(page.locator("#view")).to_contain_text("A filter only narrows a search")
    search(page, "radio")
    expect(status).to_contain_text("No record passes the filter")
    page.get_by_label("Hits", exact=True).fill("0")
    page.keyboard.press("Enter")
    expect(alert).to_have_text("The number of hits must be a whole number from 1 to 1,000.")
    page.goto(f"{shop_address}#text=radio&where=prise > 1")
    expect(alert).to_contain_text("Did you mean 'price'")
    page.route("**/search", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Remove the filter").click()
    expect(alert).to_contain_text("The server does not answer")
    page.get_by_role("searchbox").press("Enter")
    expect(status).to_have_text("13 hits for “radio”")


def test_back_shows_no_record_that_was_deleted(page, expect, status, serve, products, tmp_path):
    page.goto(f"{serve(products)}#text=sony radio")
    expect(page.locator(".hit").first).to_have_attribute("data-id", "sony-radio")
    search(page, "bose")
    expect(status).to_contain_text("for “bose”")
    with Collection.open(tmp_path / "own.hw") as collection:
        collection.delete("sony-radio")
    page.go_back()
    expect(status).to_contain_text("for “sony radio”")
    assert "sony-radio" not in ids_shown(page)


def test_a_picture_that_fails_to_load_is_not_said_to_be_none(page, expect, gallery_address):
    page.route("**/thumbnail?*", lambda route: route.abort())
    log_in(page, f"{gallery_address}#text=red&k=1")
    retry = page.get_by_role("button", name="The picture did not load")
    expect(retry).to_be_visible()
    page.unroute("**/thumbnail?*")
    retry.click()
    expect(page.locator(".hit img")).to_be_visible()
