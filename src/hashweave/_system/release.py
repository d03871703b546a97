"""What tells one release from another. The version is the same in many commits."""

import hashlib
from pathlib import Path


def _digest_of_source(package: Path) -> str:
    """The compiled core is left out, for it differs between machines that agree in all else."""
    names = sorted(path.relative_to(package).as_posix() for path in package.rglob("[!.]*.py"))
    digest = hashlib.sha256()
    for name in names:
        lines = (package / name).read_bytes().replace(b"\r\n", b"\n")
        digest.update(name.encode() + hashlib.sha256(lines).digest())
    return digest.hexdigest()[:12]


RELEASE = _digest_of_source(Path(__file__).parents[1])
"""Taken on import, for a process goes on with the code it has when newer files are installed."""
