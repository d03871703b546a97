"""Other tools' ways of writing codes. PostgreSQL's is also tried in interop/test_postgres.py."""

import warnings

import numpy as np
import pytest

from hashweave import HammingIndex, HashweaveError, pack, unpack
from hashweave.codes import from_convention, to_convention
from hashweave.evaluation import score_codes

VALUES = np.random.default_rng(0).standard_normal((300, 64)).astype(np.float32)

# The 12 bits 1101 0000 0110, written out for each convention.
WRITTEN = {
    "ubinary": np.array([0xD0, 0x60], np.uint8),
    "binary": np.array([0xD0 - 128, 0x60 - 128], np.int8),
    "faiss-lsh": np.array([1 + 2 + 8, 2 + 4], np.uint8),
    "matlab": np.array([1 + 2 + 8, 2 + 4], np.uint8),
    "pgvector": np.array("110100000110"),
    "signs": np.array([1, 1, -1, 1, -1, -1, -1, -1, -1, 1, 1, -1], np.int8),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_a_code_written_out(name):
    code = pack([1, 1, 0, 1, 0, 0, 0, 0, 0, 1, 1, 0])
    np.testing.assert_array_equal(to_convention(code, name, n_bits=12), WRITTEN[name], strict=True)
    for given in (WRITTEN[name], WRITTEN[name].tolist()):
        np.testing.assert_array_equal(from_convention(given, name, n_bits=12), code, strict=True)


@pytest.mark.parametrize("name", WRITTEN)
@pytest.mark.parametrize(("n_rows", "n_bits"), [(0, 8), (1, 1), (50, 13), (50, 64)])
def test_there_and_back(name, n_rows, n_bits):
    codes = pack(VALUES[:n_rows, :n_bits])
    back = from_convention(to_convention(codes, name, n_bits=n_bits), name, n_bits=n_bits)
    np.testing.assert_array_equal(back, codes, strict=True)


@pytest.mark.parametrize(
    ("values", "name", "n_bits", "message"),
    [
        (np.array([[1, 2]], np.uint8), "binary", None, "int8"),
        (np.array([[1, 2]], np.int8), "ubinary", None, "uint8"),
        ([[256]], "ubinary", None, "0 to 255"),
        ([[0.5]], "matlab", None, "0 to 255"),
        ([[0, 0x10]], "faiss-lsh", 12, "padding"),
        ([[1, 0, -1]], "signs", None, "−1 or"),
        ([[1, -1, 1]], "signs", 4, "3 bits, not 4"),
        (["101", "10"], "pgvector", None, "Row 1"),
        (["101", "1x1"], "pgvector", None, "Row 1"),
        (["101", None], "pgvector", None, "Row 1"),
        (["101"], "pgvector", 8, "3 bits, not 8"),
        ([[1]], "sign", None, "Did you mean 'signs'"),
    ],
)
def test_what_a_convention_cannot_hold_is_refused(values, name, n_bits, message):
    with pytest.raises(HashweaveError, match=message):
        from_convention(values, name, n_bits=n_bits)


@pytest.mark.parametrize("n_bits", [13, 64])
def test_against_faiss_lsh(n_bits):
    faiss = pytest.importorskip("faiss")
    values = np.ascontiguousarray(VALUES[:, :n_bits])
    theirs = faiss.IndexLSH(n_bits, n_bits, False, False).sa_encode(values)
    np.testing.assert_array_equal(to_convention(pack(values), "faiss-lsh", n_bits=n_bits), theirs)
    np.testing.assert_array_equal(from_convention(theirs, "faiss-lsh", n_bits=n_bits), pack(values))


@pytest.mark.parametrize("name", ["binary", "ubinary"])
def test_against_sentence_transformers(name):
    tool = pytest.importorskip("sentence_transformers")
    theirs = tool.quantize_embeddings(VALUES, precision=name)
    np.testing.assert_array_equal(to_convention(pack(VALUES), name), theirs, strict=True)
    np.testing.assert_array_equal(from_convention(theirs, name), pack(VALUES))


def test_the_product_of_signs_gives_the_distance():
    codes = pack(VALUES[:, :21])
    signs = to_convention(codes, "signs", n_bits=21).astype(int)
    found = HammingIndex(codes, 21).search(codes[:5], k=300)
    np.testing.assert_array_equal(found.distances, np.sort((21 - signs[:5] @ signs.T) // 2))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("binary", np.int8), ("binary", int), ("ubinary", int), ("matlab", float), ("pgvector", str)],
)
def test_another_tools_codes_are_sent_to_from_convention(name, dtype):
    codes = pack(VALUES)
    index, theirs = HammingIndex(codes), to_convention(codes, name).astype(dtype)
    for call in (
        HammingIndex,
        index.add,
        index.search,
        index.within,
        unpack,
        lambda values: to_convention(values, "signs"),
        lambda values: from_convention(values, "signs"),
        lambda values: score_codes(values, codes, relevant=np.eye(300)),
    ):
        with pytest.raises(HashweaveError, match=f'from_convention.*"{name}"') as caught:
            call(theirs)
        assert "hashweave.pack" not in str(caught.value)


@pytest.mark.parametrize("name", ["binary", "ubinary"])
def test_pack_warns_of_codes_that_are_packed_already(name):
    theirs = to_convention(pack(VALUES), name)
    with pytest.warns(UserWarning, match=f'from_convention.*"{name}"'):
        np.testing.assert_array_equal(pack(theirs), np.packbits(theirs > 0, axis=1))


def test_pack_takes_bits_signs_and_projections_without_a_word():
    bits = VALUES > 0
    with warnings.catch_warnings(action="error"):
        for values in (bits, bits.astype(np.uint8), np.sign(VALUES).astype(np.int8), 9 * bits):
            np.testing.assert_array_equal(pack(values), pack(VALUES))
