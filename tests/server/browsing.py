"""What the tests of the page do again and again."""

import httpx

PHONE = {"width": 360, "height": 640}
TOKEN = {"Authorization": "Bearer sesame"}


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def log_in(page, address, token="sesame"):
    page.goto(address)
    page.get_by_label("token").fill(token)
    page.keyboard.press("Enter")


def ids_shown(page):
    return page.locator(".hit").evaluate_all("hits => hits.map(hit => hit.dataset.id)")


def ask(address, path, **request):
    """The server's own answer, to hold the page against."""
    method = "POST" if request.keys() & {"json", "files"} else "GET"
    while True:
        answer = httpx.request(
            method, address + path, headers=TOKEN, trust_env=False, timeout=60, **request
        )
        if answer.raise_for_status().status_code != 202:
            return answer.json()


def ids_of(answer):
    return [hit["id"] for hit in answer["hits"]]


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
