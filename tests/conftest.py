import itertools
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import hashweave as hw

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets that HASHWEAVE_DATA names."""
    folder = os.environ.get("HASHWEAVE_DATA")
    if not folder:
        pytest.skip("HASHWEAVE_DATA does not name the folder of public data sets")
    assert Path(folder).is_dir(), f"HASHWEAVE_DATA names {folder}, which is not a folder"
    return Path(folder).resolve()


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("info", path).out`."""
    from hashweave.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def build(tmp_path):
    numbers = itertools.count()
    return lambda records, **options: hw.Collection.build(
        tmp_path / f"{next(numbers)}.hw", records, **options
    )
