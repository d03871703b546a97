"""The tables that the manual's examples use."""

from pathlib import Path

from hashweave._demo import people, table
from hashweave.errors import FileError


def write(folder: Path) -> list[Path]:
    """Never over a file with other content."""
    texts = {name: frame.write_csv() for name, frame in people.tables().items()}
    contents = {folder / f"{name}.csv": text.encode() for name, text in texts.items()}
    crm, shop, post = people.exports().values()
    exports = {
        "crm.csv": crm.write_csv(),
        "shop.jsonl": shop.write_ndjson(),
        "post.tsv": post.write_csv(separator="\t"),
    }
    contents |= {folder / name: text.encode() for name, text in exports.items()}
    contents[folder / table.PRODUCTS.name] = table.PRODUCTS.read_bytes()
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise FileError(f"{path} is there already, with other content. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        path.write_bytes(content)
    return list(contents)
