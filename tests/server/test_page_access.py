"""Every screen on a phone and a desk, in light and dark, by keyboard; and the docs' examples."""

import json
import os
import shutil
import subprocess

import pytest

from tests.optional import missing
from tests.server.browsing import PHONE, ask, fits_the_window
from tests.shapes import write_shapes

SCREENS = {
    "#text=ruth&with.town=Kessock&where=town != ''&k=4": ".hit",
    "#screen=clusters&id=7": ".cluster",
    "#screen=questions": "#question",
    "#screen=audit": "#measured",
    "docs": "section",
}

# WCAG's ratio, of each text to the nearest background behind it.
FAINT_TEXTS = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (x) => (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4);
    const light = (colour) => [0.2126, 0.7152, 0.0722]
        .reduce((sum, weight, n) => sum + weight * linear(channels(colour)[n] / 255), 0.05);
    const behind = (node) => {
        const colour = getComputedStyle(node).backgroundColor;
        return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
    };
    return [...document.querySelectorAll("body *")].filter((node) => {
        const ratio = light(getComputedStyle(node).color) / light(behind(node));
        const hasText = [...node.childNodes].some((child) => child.data?.trim());
        return hasText && node.checkVisibility() && Math.max(ratio, 1 / ratio) < 4.5;
    }).map((node) => node.textContent);
}"""

IS_FOCUS_COVERED = """() => {
    const focused = document.activeElement;
    const { left, top, width, height } = focused.getClientRects()[0];
    const above = document.elementFromPoint(left + width / 2, top + Math.min(height / 2, 8));
    return focused !== document.body && !focused.contains(above);
}"""

SPILLING = """() => [...document.querySelectorAll("main *")]
    .filter((node) => node.clientWidth && node.scrollWidth > node.clientWidth + 1)
    .map((node) => node.textContent)"""


def test_every_screen_fits_and_can_be_read_and_named(page, expect, serve, customers):
    address = serve(customers)
    tools = page.context.new_cdp_session(page)
    for place, content in SCREENS.items():
        page.goto(address + place)
        expect(page.locator(content).first).to_be_visible()
        for scheme, size in [("light", {"width": 1280, "height": 720}), ("dark", PHONE)]:
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(size)
            assert fits_the_window(page), place
            assert page.evaluate(FAINT_TEXTS) == [], place
        controls = [
            node
            for node in tools.send("Accessibility.getFullAXTree")["nodes"]
            if node["role"]["value"] in ("button", "link", "textbox", "searchbox", "spinbutton")
        ]
        assert controls
        assert all(node["name"]["value"].strip() for node in controls), place
    assert page.evaluate(SPILLING) == []


@pytest.mark.parametrize("size", [{"width": 1100, "height": 420}, PHONE], ids=["desk", "phone"])
def test_nothing_covers_the_focus(page, expect, shop_address, size):
    page.set_viewport_size(size)
    page.goto(f"{shop_address}#text=radio&k=8")
    page.get_by_text("In full").last.focus()
    assert page.evaluate("scrollY") > 0
    for _ in range(40):
        page.keyboard.press("Shift+Tab")
        assert not page.evaluate(IS_FOCUS_COVERED)
        if page.evaluate("document.activeElement.className") == "brand":
            break
    expect(page.locator(".brand")).to_be_focused()
    page.get_by_role("button", name="Skip to the hits").press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Remove the words")).to_be_focused()


def has_the_shape_of(example, real):
    if isinstance(example, dict):
        known = example.keys() - {"…"}
        return all(key in real and has_the_shape_of(example[key], real[key]) for key in known)
    if isinstance(example, list):
        return bool(real) == bool(example) and all(map(has_the_shape_of, example, real))
    return type(example) is type(real) or {type(example), type(real)} == {int, float}


def test_each_example_of_the_docs_runs_and_answers_as_shown(page, expect, serve, tmp_path):
    if not (shutil.which("curl") and shutil.which("bash")):
        missing("curl or bash is not on PATH")
    rows = write_shapes(tmp_path, 3)
    ids = ["007", "14", *(f"s{n}" for n in range(len(rows) - 2))]
    names = ["Sony turntable PS-LX350H"] * 2 + [row["caption"] for row in rows[2:]]
    files = [str(tmp_path / row["file"]) for row in rows]
    files[1] = shutil.copy(files[0], str(tmp_path / "photo.jpg"))
    table = [
        {"id": id, "name": name, "file": file}
        for id, name, file in zip(ids, names, files, strict=True)
    ]
    address = serve(table, token="sesame", writable=True)
    page.goto(f"{address}docs")
    expect(page.locator("#guarded")).to_have_text("This server has one.")
    paths = ask(address, "openapi.json")["paths"]
    names = [f"{method.upper()} {path}" for path in paths for method in paths[path]]
    expect(page.locator("section h2")).to_have_text(names)

    environment = os.environ | {"HASHWEAVE_TOKEN": "sesame", "no_proxy": "127.0.0.1"}
    for name, section in zip(names, page.locator("section").all(), strict=True):
        command = section.locator(".request").text_content()
        assert ("Authorization: Bearer" in command) == (name != "GET /health")
        if name == "POST /link" or section.get_by_text("Status 202").count():
            ask(
                address,
                "answers",
                json={"answers": [{"left_id": "007", "right_id": "14", "same": True}]},
            )
            ask(address, "clusters")
        done = subprocess.run(
            ["bash", "-c", f"{command} --fail"], cwd=tmp_path, env=environment, capture_output=True
        )
        assert done.returncode == 0, name
        if name == "GET /thumbnail":
            assert (tmp_path / "thumbnail.jpg").read_bytes().startswith(b"\xff\xd8")
        elif name == "GET /download":
            assert done.stdout.startswith(b"id,name,file,cluster,probability\n")
        else:
            shown = json.loads(section.locator(".answer").text_content())
            assert has_the_shape_of(shown, json.loads(done.stdout)), (name, done.stdout)


def test_the_docs_say_when_no_token_is_needed(page, expect, shop_address):
    page.goto(shop_address)
    page.get_by_role("link", name="API").click()
    expect(page.locator("#guarded")).to_contain_text("This server has none")
    expect(page.locator("#search .request")).to_contain_text("Authorization: Bearer")
