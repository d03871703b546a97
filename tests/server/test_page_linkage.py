"""The screens of clusters and of questions in headless Chromium."""

import csv
import io

import polars as pl
import pytest

from hashweave import Collection
from tests.server.browsing import ask, log_in

WRITABLE = {"token": "sesame", "writable": True}


def pairs_asked(address, count=10):
    asked = ask(address, f"questions?count={count}")["questions"]
    return [(pair["left_id"], pair["right_id"]) for pair in asked]


def kept_answers(path):
    with Collection.open(path) as collection:
        return {frozenset(one.ids): one.same for one in collection.dedupe()._answers}


@pytest.fixture
def shows(page, expect):
    """Waits until a pair is asked, and can be answered."""

    def wait(pair):
        expect(page.locator("#question thead button")).to_have_text(list(pair))
        expect(page.locator("#same")).to_be_enabled()

    return wait


def test_clusters_by_page_by_doubt_and_by_record(page, expect, serve, customers):
    def lists(query):
        clusters = ask(address, f"clusters?{query}")["clusters"]
        ids = [member["id"] for cluster in clusters for member in cluster["records"][:8]]
        expect(page.locator(".cluster tbody th")).to_have_text(ids)

    address = serve(customers)
    page.goto(f"{address}#screen=clusters")
    lists("offset=0")
    page.get_by_role("link", name="Next").last.click()
    lists("offset=20")
    assert page.evaluate("scrollY") == 0
    page.go_back()
    lists("offset=0")
    expect(page.get_by_role("link", name="Next").last).to_be_in_viewport()
    page.get_by_role("link", name="Least sure first").click()
    lists("order=doubt")
    page.get_by_label("A record's id").fill("7")
    page.keyboard.press("Enter")
    lists("id=7")
    page.get_by_label("A record's id").fill("nobody")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("No record has the id 'nobody'")


def test_only_what_differs_is_marked_and_nothing_is_out_of_reach(page, expect, serve, customers):
    usual = {"name": "Jasmine Okonkwo", "street": "12 Mill Road", "town": "Kessock"}
    usual |= {"born": "1970-01-02", "phone": "201-555-0100"}
    slips = [{"name": "Yasmine Okonkwo"}, {"street": "Mill Road 12 rear"}, {"town": None}]
    slips.append({"phone": "n/a"})
    rows = [usual | slip | {"id": f"j{n}"} for n, slip in enumerate(slips + [{}] * 6)]
    page.goto(f"{serve([*customers.to_dicts(), *rows])}#screen=clusters&id=j0")
    expect(page.locator("mark")).to_have_text(["Y", "rear"])
    expect(page.locator(".differs .value")).to_have_text(["Yasmine Okonkwo", "Mill Road 12 rear"])
    expect(page.locator(".cluster .missing")).to_have_text(["empty", "n/a"])
    expect(page.locator(".cluster h3 bdi")).to_have_text("Jasmine Okonkwo")
    page.get_by_role("button", name="Show 2 more records").click()
    expect(page.locator(".cluster tbody th")).to_have_text([row["id"] for row in rows])


def test_progress_is_shown_while_dedupe_runs(page, expect, shop_address):
    work = {"stage": "Comparing", "done": 2500, "total": 10_000}
    page.route("**/clusters?*", lambda route: route.fulfill(status=202, json=work))
    page.goto(f"{shop_address}#screen=clusters")
    bar = page.get_by_role("progressbar", name="Comparing: 2,500 of 10,000")
    expect(bar).to_have_js_property("value", 0.25)
    page.unroute("**/clusters?*")
    expect(page.locator(".figures")).to_contain_text("Records13")
    expect(page.get_by_role("progressbar")).to_have_count(0)


def test_a_round_by_keyboard_is_sent_at_once(page, expect, shows, serve, customers, tmp_path):
    address, posts = serve(customers, **WRITABLE), []
    pairs = pairs_asked(address)
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    log_in(page, f"{address}#screen=questions")
    shows(pairs[0])
    page.keyboard.type("yy")
    page.keyboard.press("Control+y")
    page.keyboard.press("u")
    shows(pairs[1])
    page.keyboard.type("Ns")
    shows(pairs[3])
    page.reload()
    shows(pairs[3])
    expect(page.locator("#tally")).to_have_text("2 answers, 1 skipped, 2 not yet saved")
    assert posts == []

    # The skip did not count towards the round, which so has one question more.
    pairs = pairs_asked(address, 11)
    page.keyboard.type("n" * 8)
    expect(page.locator("#tally")).to_have_text("10 answers, 1 skipped, all saved")
    said = {frozenset(pair): pair == pairs[0] for pair in pairs if pair != pairs[2]}
    assert len(posts) == 1
    assert kept_answers(tmp_path / "own.hw") == said
    shows(next(pair for pair in pairs_asked(address) if pair != pairs[2]))

    page.keyboard.press("u")
    shows(pairs[10])
    expect(page.get_by_role("note")).to_contain_text("saved as “Different”")
    page.keyboard.press("y")
    page.get_by_role("button", name="Save now").click()
    expect(page.locator("#tally")).to_have_text("10 answers, 1 skipped, all saved")
    assert kept_answers(tmp_path / "own.hw") == said | {frozenset(pairs[10]): True}


def test_a_failure_and_a_second_tab_lose_no_answer(page, expect, shows, serve, customers, tmp_path):
    address = serve(customers, **WRITABLE)
    pairs = pairs_asked(address, 11)
    log_in(page, f"{address}#screen=questions")
    shows(pairs[0])
    page.route("**/answers", lambda route: route.abort())
    page.keyboard.type("n" * 10)
    expect(page.get_by_role("alert")).to_contain_text("not saved, and are still kept")
    shows(pairs[10])

    other = page.context.new_page()
    log_in(other, f"{address}#screen=questions")
    expect(other.locator("#same")).to_be_enabled()
    page.keyboard.press("y")
    expect(other.locator("#tally")).to_have_text("11 answers, 11 not yet saved")
    other.get_by_role("button", name="Save now").click()
    expect(page.locator("#tally")).to_have_text("11 answers, all saved")
    assert kept_answers(tmp_path / "own.hw") == {frozenset(p): p == pairs[10] for p in pairs}


def test_a_download_gives_any_id_back_and_holds_no_formula(
    page, expect, serve, customers, tmp_path, cli
):
    forms = ["=1+{}", "@a{}", "-{}", "+{}x", " ={}", "\t{}", '"a",{};\nb', "00{}", "'{}", "é{}.0"]
    ids = [forms[n % len(forms)].format(n) for n in range(customers.height)]
    address = serve(customers.with_columns(id=pl.Series(ids)))
    pairs = pairs_asked(address, 40)
    assert {ids.index(id) % len(forms) for pair in pairs for id in pair} == set(range(len(forms)))
    page.goto(f"{address}#screen=questions")
    for keys in ["y" + "n" * 9, *["n" * 10] * 3]:
        expect(page.locator("#round")).to_contain_text("Question 1 of 10")
        page.keyboard.type(keys)
    expect(page.locator("#tally")).to_have_text("40 answers")
    expect(page.get_by_role("button", name="Save now")).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download answers.csv").click()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)

    head, *rows = csv.reader(io.StringIO(file.read_text("utf-8-sig")))
    assert head == ["left_id", "right_id", "same", "left_fingerprint", "right_fingerprint"]
    for cell in (cell for row in rows for cell in row):
        assert cell[0] != "\t"
        assert cell.lstrip()[0] not in "=+-@" or int(cell) < 0
    done = cli("dedupe", tmp_path / "own.hw", "--answers", file)
    assert (done.status, "passed over" in done.err) == (0, False)
    assert kept_answers(tmp_path / "own.hw") == {frozenset(p): p == pairs[0] for p in pairs}


def test_any_answer_can_be_changed_and_skips_come_back(page, expect, shows, serve, customers):
    address = serve(customers)
    pairs = pairs_asked(address)
    page.goto(f"{address}#screen=questions")
    shows(pairs[0])
    for name in ("Same", "Skip", "Different"):
        page.get_by_role("button", name=name, exact=True).click()
    page.get_by_text("Look through your answers").click()
    page.get_by_role("button", name="Change").last.click()
    shows(pairs[0])
    page.keyboard.press("n")
    shows(pairs[3])
    expect(page.locator("#given strong")).to_have_text(["Different", "Different", "Skipped"])

    page.get_by_role("link", name="Search").click()
    page.get_by_role("searchbox").press_sequentially("sunny")
    expect(page.get_by_role("searchbox")).to_have_value("sunny")
    page.go_back()
    shows(pairs[3])
    page.route("**/questions?*", lambda route: route.fulfill(json={"questions": []}), times=1)
    page.reload()
    page.get_by_role("button", name="Ask the skipped ones again").click()
    shows(pairs[1])
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_text("Look through your answers").click()
    page.get_by_role("button", name="Remove them from this browser").click()
    expect(page.locator("#tally")).to_have_text("No answers yet")
    shows(pairs[0])
