"""Columns by their names: those that a user means, and those of two tables that go together."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from hashweave.errors import unknown_name
from hashweave.tables.cells.alphabet import fold
from hashweave.tables.readers.table import Table

Alignment = dict[str, list[str]]
"""For each column of one table, those of the other that hold the same: none, one, or its parts."""
_KEY_WORDS = {"id", "uuid", "guid", "key", "idx", "rowid", "nbr", "pk"}
_CODE_WORDS = re.compile(
    r"(tele|cell|mobile)?phone|tel|fax|mobil|mobile|cell|cellular|handy|gsm|msisdn|portable|movil"
    r"|tele(fo+n|phone)(o|e|u|nummer|numara[a-z]*)?|celular|cellulare"
    r"|isbn|issn|ean|upc|gtin|barcode|sku|ssn|nino|iban|imei|vin|serial|mpn"
    r"|zip|zipcode|postcode|postal|code|pincode|plz|postleitzahl|cep|cp|postnummer|postnr|pocztowy"
)
LATITUDE = re.compile(r"lat|latitud[a-z]*|breite|breitengrad|breedte[a-z]*|shirota|enlem|纬度|緯度")
LONGITUDE = re.compile(
    r"lon|long|lng|longitud[a-z]*|lae?nge|lae?ngengrad|lengte[a-z]*|dolgota|boylam|经度|経度"
)


def column_names(value: Any) -> list[str]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return [str(name) for name in (value if several else [value])]


def find_column(name: str, among: Sequence[str]) -> str | None:
    """The name itself, or else the only one that differs from it just in case."""
    if name in among:
        return name
    alike = [other for other in among if other.casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def named_column(name: object, table: Table, role: str) -> str:
    """The table's column that the user means."""
    if (found := find_column(str(name), table.columns)) is None:
        raise unknown_name(role, name, table.columns)
    return found


def described(alignment: Alignment, *, with_equal: bool = True) -> str:
    """Such as `name = first + last, town = city`."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, others in alignment.items():
        if others and (with_equal or others != [name]):
            groups.setdefault(tuple(others), []).append(name)
    return ", ".join(
        f"{' + '.join(ours)} = {' + '.join(theirs)}" for theirs, ours in groups.items()
    )


def name_words(name: str) -> list[str]:
    """The words of a name such as `patient_nbr` or `productID`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_named(name: str, words: re.Pattern[str]) -> bool:
    """Whether one of the name's words, in Latin letters where it can be, fits the pattern."""
    return any(words.fullmatch(fold(word).rstrip("0123456789")) for word in name_words(name))


def looks_like_code(name: str) -> bool:
    """Whether a column's digits are a telephone number, a postcode or the like, and no amount."""
    words = [word for word in name_words(name) if word not in ("number", "no", "nr", "num")]
    return bool(words) and is_named(words[-1], _CODE_WORDS)


def is_named_id(name: str | None) -> bool:
    return name_words(name or "") == ["id"]


def looks_like_key(name: str) -> bool:
    """Whether a column is named like an id, or like the row numbers that pandas writes."""
    words = name_words(name)
    return bool(words) and (words[-1] in _KEY_WORDS or words[0] == "unnamed" or words == ["index"])
