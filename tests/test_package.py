import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import hashweave as hw
from hashweave.errors import import_extra


def loaded_by(code):
    report = "import sys; print(*{name.partition('.')[0] for name in sys.modules})"
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\n{report}"], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_importing_the_package_loads_nothing_heavy():
    heavy = {"scipy", "sklearn", "polars", "torch", "typer"}
    assert not heavy & loaded_by("import hashweave; hashweave.list_methods()")


def test_encoding_and_searching_do_without_scikit_learn(tmp_path):
    hw.ITQ(8).fit(np.eye(20)).save(tmp_path / "model")
    loaded = loaded_by(
        "import hashweave as hw, numpy as np\n"
        f"codes = hw.load({str(tmp_path / 'model')!r}).encode(np.eye(20))\n"
        "hw.HammingIndex(codes).search(codes)"
    )
    assert "safetensors" in loaded
    assert not {"sklearn", "polars", "torch"} & loaded


def test_every_public_name_resolves_and_is_known_to_type_checkers():
    tree = ast.parse(Path(hw.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    typed = {alias.name for node in imports if "hashweave" in node.module for alias in node.names}
    assert typed == set(hw.__all__)
    assert all(getattr(hw, name).__name__ == name for name in hw.__all__)
    assert {type(hw.make_hasher(method)).__name__ for method in hw.list_methods()} <= typed
    assert not hasattr(hw, "Weaver")


def test_unknown_methods_and_parameters_get_a_suggestion():
    with pytest.raises(hw.HashweaveError, match="Did you mean 'chmis-aw'"):
        hw.make_hasher("chmis_aw")
    with pytest.raises(hw.HashweaveError, match="Did you mean 'n_bits'"):
        hw.make_hasher("itq", nbits=8)


def test_a_missing_extra_is_named():
    with pytest.raises(ImportError, match=r"\.\[plot\]"):
        import_extra("a_package_that_is_not_there", "plot")


@pytest.mark.parametrize(
    ("first", "module", "name"),
    [
        ("hashweave", "hashweave.index._index", "HammingIndex"),
        ("hashweave", "hashweave.index._results", "Nearest"),
        ("hashweave.hashers.deep.tdrbm", "hashweave.hashers.deep._svm", "Classifier"),
    ],
)
def test_a_pickle_of_the_first_release_finds_its_classes(first, module, name):
    pickled = f"c{module}\n{name}\n.".encode()
    loaded_by(f"import pickle, {first}; assert pickle.loads({pickled}).__name__ == {name!r}")


def test_no_two_classes_share_a_name():
    paths = (Path(__file__).parents[1] / "src").rglob("*.py")
    trees = (ast.parse(path.read_bytes()) for path in paths)
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
