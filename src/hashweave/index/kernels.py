"""Choosing the instruction set of the scan."""

import os

from hashweave import _native
from hashweave.errors import HashweaveError, InputError, unknown_name

KERNELS = ("avx512", "avx2", "neon", "portable")


def choose_kernel() -> str:
    """Return the kernel that HASHWEAVE_SIMD names, or else the fastest that this CPU can run."""
    usable = _native.kernels()
    if not usable:
        raise HashweaveError(
            "This CPU lacks the POPCNT instruction, which search needs. "
            "In a virtual machine, choose a newer CPU model."
        )
    asked = os.environ.get("HASHWEAVE_SIMD", "").strip().lower()
    if not asked:
        return usable[0]
    if asked not in KERNELS:
        raise unknown_name("HASHWEAVE_SIMD value", asked, KERNELS)
    if asked not in usable:
        raise InputError(
            f"HASHWEAVE_SIMD asks for {asked!r}, which this CPU cannot run. "
            f"Unset it, or set it to one of: {', '.join(usable)}."
        )
    return asked
