"""The screens of clusters and of questions in headless Chromium."""

import csv
import io

import polars as pl
import pytest

from hashweave import Collection, dedupe
from hashweave.evaluation import linkage_report
from tests.duplicated import duplicated
from tests.server.browsing import PHONE, ask, fits_the_window, log_in

WRITABLE = {"token": "sesame", "writable": True}

BROKEN_WORDS = """() => [...document.querySelectorAll("td, th")].flatMap(({ firstChild: text }) =>
    [...text?.data.matchAll(/[A-Za-z]+/g) ?? []].filter((word) => {
        const range = new Range();
        range.setStart(text, word.index);
        range.setEnd(text, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(String))"""


def pairs_asked(address, count=10):
    asked = ask(address, f"questions?count={count}")["questions"]
    return [(pair["left_id"], pair["right_id"]) for pair in asked]


def kept_answers(path):
    with Collection.open(path) as collection:
        return {frozenset(row[:2]): row[2] for row in collection.dedupe().answers.rows()}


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
    for text, first in (("7", "7"), ("yusuf redferd 1955", "2")):
        page.get_by_label("Words or an id").fill(text)
        page.keyboard.press("Enter")
        lists(f"text={text}")
        expect(
            page.locator(".cluster").first.get_by_role("button", name=first, exact=True)
        ).to_be_visible()
    page.goto(f"{address}#screen=clusters&id=nobody")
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
    page.on("request", lambda request: request.url.endswith("/answers") and posts.append(request))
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
    page.get_by_role("button", name="Remove the unsaved ones").click()
    expect(page.locator("#tally")).to_have_text("No answers yet")
    shows(pairs[0])


def clusters_of(address, *ids):
    return [ask(address, f"clusters?id={id}")["clusters"][0]["cluster"] for id in ids]


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).click()
    return pl.read_csv(download.value.path(), infer_schema=False)


def test_a_cluster_shows_its_evidence_and_all_can_be_downloaded(page, expect, serve, customers):
    address = serve(customers)
    page.goto(f"{address}#screen=clusters&id=2")
    page.get_by_role("button", name="Evidence").click()
    terms = ask(address, "explain?left_id=2&right_id=334")["terms"]
    expect(page.locator(".evidence thead th")).to_contain_text(["pair", "name", "phone", "prior"])
    row = page.locator(".evidence tbody tr").last
    expect(row.locator("td").first).to_have_text(f"{terms[0]['evidence']:+.1f}")
    expect(row).to_contain_text(terms[-1]["note"])
    assert downloaded(page, "Download all records")["id"].equals(customers["id"])
    assert downloaded(page, "Download master records").height == 400


def test_a_cluster_is_split_and_joined_again_and_either_undone(page, expect, serve, customers):
    def lists(*ids):
        expect(page.locator(".cluster").first.locator("tbody th")).to_have_text(list(ids))

    address, whole = serve(customers, **WRITABLE), ("2", "52", "81", "121", "334")
    log_in(page, f"{address}#screen=clusters&id=2")
    page.get_by_role("button", name="Split off").click()
    expect(page.get_by_role("alert")).to_contain_text("Tick the records")
    for id in ("81", "334"):
        page.get_by_label(f"Tick {id}").check()
    page.get_by_role("button", name="Split off").click()
    lists("2", "52", "121")
    assert len({*clusters_of(address, "81", "334")}) == 1
    assert ask(address, "clusters")["summary"]["clusters"] == 401

    page.get_by_role("button", name="Join with another").click()
    page.get_by_label("Words or an id").fill("334")
    page.keyboard.press("Enter")
    lists("81", "334")
    page.get_by_role("button", name="Join with the chosen").first.click()
    lists(*whole)
    page.get_by_role("button", name="Undo").click()
    lists("81", "334")


def test_on_a_server_that_only_reads_a_split_waits_as_answers(page, expect, serve, customers):
    page.goto(f"{serve(customers)}#screen=clusters&id=2")
    page.get_by_label("Tick 81").check()
    page.get_by_role("button", name="Split off").click()
    expect(page.get_by_role("note")).to_contain_text("4 answers yet to be downloaded")
    page.get_by_role("navigation").get_by_role("link", name="Questions").click()
    expect(page.locator("#tally")).to_have_text("4 answers")
    assert downloaded(page, "Download answers.csv")["left_id", "same"].rows() == [("81", "no")] * 4


def test_another_browser_sees_saved_answers_and_withdraws_one(
    page, expect, serve, customers, tmp_path
):
    address = serve(customers, **WRITABLE)
    said = [{"left_id": "2", "right_id": id, "same": id == "52"} for id in ("52", "7")]
    ask(address, "answers", json={"answers": said})
    log_in(page, f"{address}#screen=questions")
    expect(page.locator("#same")).to_be_enabled()
    page.get_by_text("Look through your answers").click()
    expect(page.locator("#given strong")).to_have_text(["Different", "Same"])
    page.get_by_role("button", name="Withdraw").last.click()
    expect(page.locator("#tally")).to_have_text("1 answer, all saved")
    assert kept_answers(tmp_path / "own.hw") == {frozenset(["2", "7"]): False}


def test_a_skip_in_a_second_tab_erases_no_answer(page, expect, shows, serve, customers):
    address, other = serve(customers), page.context.new_page()
    pairs = pairs_asked(address)
    for tab in (page, other):
        tab.goto(f"{address}#screen=questions")
        expect(tab.locator("#same")).to_be_enabled()
    page.keyboard.type("yn")
    expect(other.locator("#tally")).to_have_text("2 answers")
    other.keyboard.type("sss")
    for tab in (page, other):
        expect(tab.locator("#tally")).to_have_text("2 answers, 1 skipped")
    shows(pairs[2])


def test_unsaved_answers_stay_with_their_collection(page, expect, serve, customers, tmp_path):
    def holds(table, tally):
        Collection.build(tmp_path / "own.hw", table, force=True).close()
        page.reload()
        expect(page.locator("#same")).to_be_enabled()
        expect(page.locator("#tally")).to_have_text(tally)

    page.goto(f"{serve(customers)}#screen=questions")
    expect(page.locator("#same")).to_be_enabled()
    page.keyboard.type("yn")
    expect(page.locator("#tally")).to_have_text("2 answers")
    holds(duplicated(400, 200)[0].with_columns(id=customers["id"]), "No answers yet")
    holds(customers, "2 answers")


def test_a_double_click_answers_one_pair(page, expect, shows, serve, customers):
    address = serve(customers)
    pairs = pairs_asked(address)
    page.goto(f"{address}#screen=questions")
    shows(pairs[0])
    page.locator("#same").dblclick()
    shows(pairs[1])
    expect(page.locator("#tally")).to_have_text("1 answer")


def test_an_audit_measures_and_teaches_nothing(page, expect, serve, customers, tmp_path):
    address = serve(customers, **WRITABLE)
    first = ask(address, "audit?count=1")["questions"][0]
    log_in(page, f"{address}#screen=audit")
    expect(page.locator("#question thead button")).to_have_text(
        [first["left_id"], first["right_id"]]
    )
    page.keyboard.type("yynuynsy")
    page.reload()
    expect(page.locator("#drawn")).to_have_text("Pair 7 of 100")
    expect(page.locator("#measured")).to_have_text(
        "Measured precision 80.0%, with 1 of 5 pairs wrong. The 95% interval is 28.4% to 99.5%."
    )
    with Collection.open(tmp_path / "own.hw") as collection:
        found = collection.dedupe()
    assert found.answers.is_empty()
    assert found.audited(downloaded(page, "Download audit.csv"))["precision"] == 0.8


def test_the_report_breaks_no_word_on_a_phone(page, customers, tmp_path):
    linkage_report(dedupe(customers), path := tmp_path / "r.html")
    page.set_viewport_size(PHONE)
    page.set_content(path.read_text("utf-8"))
    assert fits_the_window(page)
    assert page.evaluate(BROKEN_WORDS) == []
