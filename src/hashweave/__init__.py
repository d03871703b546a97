"""Short binary codes for records with several sources, and fast exact search over them.

Public names resolve on first use, so that importing the package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hashweave.errors import HashweaveError

_HOMES = {
    "BitUnpacker": "hashweave.index.transformers",
    "Collection": "hashweave.collection",
    "Encoder": "hashweave.encoder",
    "HammingIndex": "hashweave.index",
    "HammingNeighbors": "hashweave.index.transformers",
    "dedupe": "hashweave.entities.tables",
    "link": "hashweave.entities.tables",
    "VectorIndex": "hashweave.index",
    "list_methods": "hashweave.hashers",
    "load": "hashweave.encoder",
    "make_hasher": "hashweave.hashers",
    "pack": "hashweave.codes",
    "unpack": "hashweave.codes",
}

if TYPE_CHECKING:
    from hashweave.codes import pack, unpack
    from hashweave.collection import Collection
    from hashweave.encoder import Encoder, load
    from hashweave.entities.tables import dedupe, link
    from hashweave.hashers import list_methods, make_hasher
    from hashweave.hashers.deep.ldrbm import LDRBM
    from hashweave.hashers.deep.rbm import RBM
    from hashweave.hashers.deep.rbm_nca import RBMNCA
    from hashweave.hashers.deep.semantic import Semantic
    from hashweave.hashers.deep.srbm import SRBM
    from hashweave.hashers.deep.tdrbm import TDRBM
    from hashweave.hashers.multiview.cca import CCA
    from hashweave.hashers.multiview.chmis_aw import CHMISAW
    from hashweave.hashers.multiview.cmfh import CMFH
    from hashweave.hashers.multiview.cvss import CVSS
    from hashweave.hashers.multiview.dlfh import DLFH
    from hashweave.hashers.multiview.smmh import SMMH
    from hashweave.hashers.multiview.weave import Weave
    from hashweave.hashers.single.agh import AGH
    from hashweave.hashers.single.bre import BRE
    from hashweave.hashers.single.dsh import DSH
    from hashweave.hashers.single.isohash import IsoHash
    from hashweave.hashers.single.itq import ITQ
    from hashweave.hashers.single.klsh import KLSH
    from hashweave.hashers.single.lsh import LSH
    from hashweave.hashers.single.manhattan import Manhattan
    from hashweave.hashers.single.mdsh import MDSH
    from hashweave.hashers.single.minhash import MinHash
    from hashweave.hashers.single.mlh import MLH
    from hashweave.hashers.single.pcah import PCAH
    from hashweave.hashers.single.rr import RR
    from hashweave.hashers.single.sh import SH
    from hashweave.hashers.single.sikh import SIKH
    from hashweave.hashers.single.sth import STH
    from hashweave.hashers.single.usplh import USPLH
    from hashweave.hashers.supervised.boost_ssc import BoostSSC
    from hashweave.hashers.supervised.cca_itq import CCAITQ
    from hashweave.hashers.supervised.ksh import KSH
    from hashweave.hashers.supervised.s3plh import S3PLH
    from hashweave.hashers.supervised.sdh import SDH
    from hashweave.hashers.supervised.spec import SPEC
    from hashweave.hashers.supervised.ssh import SSH
    from hashweave.index import HammingIndex, VectorIndex
    from hashweave.index.transformers import BitUnpacker, HammingNeighbors
else:

    def __getattr__(name: str) -> Any:
        home = _HOMES.get(name) or import_module("hashweave.hashers")._HOMES.get(name)
        if home is None:
            raise AttributeError(f"module 'hashweave' has no attribute {name!r}")
        globals()[name] = getattr(import_module(home), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted(__all__)


__all__ = [
    "AGH",
    "BRE",
    "CCA",
    "CCAITQ",
    "CHMISAW",
    "CMFH",
    "CVSS",
    "DLFH",
    "DSH",
    "ITQ",
    "KLSH",
    "KSH",
    "LDRBM",
    "LSH",
    "MDSH",
    "MLH",
    "PCAH",
    "RBM",
    "RBMNCA",
    "RR",
    "S3PLH",
    "SDH",
    "SH",
    "SIKH",
    "SMMH",
    "SPEC",
    "SRBM",
    "SSH",
    "STH",
    "TDRBM",
    "USPLH",
    "BitUnpacker",
    "BoostSSC",
    "Collection",
    "Encoder",
    "HammingIndex",
    "HammingNeighbors",
    "HashweaveError",
    "IsoHash",
    "Manhattan",
    "MinHash",
    "Semantic",
    "VectorIndex",
    "Weave",
    "dedupe",
    "link",
    "list_methods",
    "load",
    "make_hasher",
    "pack",
    "unpack",
]
