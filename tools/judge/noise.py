"""The ways in which a value comes to be written otherwise."""

import datetime as dt
import random
import re
import string

_MISREAD = dict(zip("o0l1s5b8gqzec", "0o1l5s8bqg2ce", strict=True))


def mistyped(rng: random.Random, text: str) -> str:
    """With a character swapped, dropped, added, replaced or misread; now and then with more."""
    if not text:
        return text
    at, slip = rng.randrange(len(text)), rng.random()
    head, own, tail = text[:at], text[at], text[at + 1 :]
    key = rng.choice(string.digits if own.isdigit() and slip < 0.95 else string.ascii_lowercase)
    if slip < 0.25:
        text = head + tail[:1] + own + tail[1:]
    elif slip < 0.45:
        text = head + tail
    elif slip < 0.6:
        text = head + rng.choice([key, own, key, " "]) + own + tail
    else:
        text = head + (_MISREAD.get(own, key) if slip > 0.9 else key) + tail
    return mistyped(rng, text) if rng.random() < 0.12 and len(text) > 4 else text


def restyled(rng: random.Random, text: str, sort: str, habit: int) -> str:
    """Written in another way. One habit gives one way for every value."""
    ways = _WAYS.get(sort, ())
    try:
        return ways[habit % len(ways)](rng, text) if ways and text.strip() else text
    except (ValueError, OverflowError):  # A real table's column of numbers may hold other things.
        return text


def recoded(text: str, habit: int) -> str:
    """A number in other units, or a label in a source's own words."""
    try:
        number = float(text)
    except ValueError:
        return text[: 1 + habit % 3] if habit % 2 else text[::-1]
    ways = f"{number * 1000:.0f}", f"{number / 60:.3f}", f"{number // 60:.0f}m {number % 60:.0f}s"
    return (*ways, text[-2:])[habit % 4]


def _shortened(rng, text):
    words = text.split()
    at = rng.choice([len(words) - 1, rng.randrange(len(words))])
    word = words[at]
    forms = [word[: rng.randint(3, 5)], word[0] + re.sub("[aeiou]", "", word[1:])[-3:]]
    words[at] = rng.choice(forms) if word.isalpha() else word
    return " ".join(words)


def _all_shortened(rng, text):
    return " ".join(word[: rng.randint(3, 5)] if word.isalpha() else word for word in text.split())


def _less_a_word(rng, text):
    words = text.split()
    if len(words) > 1:
        del words[rng.choice([0, -1, -1, rng.randrange(len(words))])]
    return " ".join(words)


def _cut_off(rng, text):
    return text[: max(4, int(len(text) * rng.uniform(0.5, 0.95)))]


def _turned(rng, text):
    words = text.split()
    at = rng.choice([len(words) - 1, rng.randrange(len(words))])
    return " ".join(words[at:] + words[:at])


def _run_together(rng, text):
    return text.replace(" ", "", 1)


def _acronym(rng, text):
    words = text.split()
    kept = rng.randint(0, len(words) - 2) if 2 < len(words) < 7 else len(words)
    return " ".join([*words[:kept], "".join(word[0] for word in words[kept:])]).strip()


def _inflected(rng, text):
    words = text.split()
    at = rng.randrange(len(words))
    words[at] = words[at][: rng.choice([None, -1])] + rng.choice(["s", "ian", "al", "e", "ie"])
    return " ".join(words)


def _initials(rng, text):
    names = (name.split() or ["x"] for name in text.split(","))
    return ", ".join(" ".join([name[0][0], *name[1:]]) for name in names)


def _pet_name(rng, text):
    return text[: rng.randint(3, 4)] + rng.choice(["", "", "y", "ie"]) if " " not in text else text


def _respelt(rng, text):
    return re.sub("[aeiouy]", lambda old: rng.choice([old[0], old[0], *"aeiy"]), text, count=2)


def _first_only(rng, text):
    return text.split(",")[0] + " et al" if "," in text else text


def _jittered(scale):
    def way(rng, text):
        digits = len(text.partition(".")[2])
        return f"{float(text) * rng.lognormvariate(0, scale):.{digits}f}"

    return way


def _off_by_one(rng, text):
    return str(int(text) + rng.choice([-1, 1]))


def _rounded(rng, text):
    return f"{float(f'{float(text):.3g}'):.10g}"


def _days_off(most):
    def way(rng, text):
        return str(dt.date.fromisoformat(text[:10]) + dt.timedelta(rng.randint(-1, most)))

    return way


def _displaced(degrees):
    def way(rng, text):
        return ", ".join(f"{rng.gauss(float(x), degrees):.5f}" for x in text.split(","))

    return way


def _blurred(scale):
    def way(rng, text):
        return str([round(rng.gauss(float(x), scale), 3) for x in text[1:-1].split(",")])

    return way


_WAYS = {
    "text": (
        _shortened, _shortened, _all_shortened, _less_a_word, _less_a_word, _cut_off, _turned,
        _run_together, _acronym, _inflected,
    ),
    "name": (_initials, _initials, _pet_name, _respelt, _respelt, _first_only, _turned),
    "label": (_shortened, _run_together, _inflected),
    "code": (
        _cut_off, lambda _, text: text.replace("-", " "), lambda _, text: text.replace("-", ""),
    ),
    "number": (_jittered(0.003), _jittered(0.03), _jittered(0.15), _off_by_one, _rounded),
    "date": (
        _days_off(3), _days_off(15), _days_off(6), lambda _, text: text[:4] + "-01-01",
        lambda _, text: text[:7], lambda _, text: f"{text[:4]}-{text[8:10]}-{text[5:7]}",
    ),
    "place": (_displaced(0.0001), _displaced(0.001), _displaced(0.01), _displaced(0.03)),
    "vector": (_blurred(0.03), _blurred(0.1), _blurred(0.25)),
}  # fmt: skip
