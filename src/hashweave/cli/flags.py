"""How the library's messages name options and tasks on the command line."""

from typing import Any, ClassVar

from hashweave.errors import Spelling

_IRREGULAR = {
    "cluster": "--workers or --scheduler",
    "identifiers": "--identifier",
    "kinds": "--kind",
    "sources": "--source",
    "views": "--view",
}


class Flags(Spelling):
    tasks: ClassVar[dict[str, str]] = {
        "build": "`hashweave build`",
        "export": "`hashweave export`",
        "list methods": "`hashweave methods`",
        "move model": "refit --embed",
        "search by picture": "--image FILE",
    }

    def option(self, name: str, value: Any) -> str:
        flag = _IRREGULAR.get(name, "--" + name.replace("_", "-"))
        match value:
            case None | True:
                return flag
            case list():
                values = value
            case dict():
                values = [(" " if name == "kinds" else "=").join(pair) for pair in value.items()]
            case _:
                values = [value]
        return " ".join(f"{flag} {one}" for one in values)
