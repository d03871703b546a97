"""Any common image file as an upright RGB picture, or the reason why it is none.

Stored descriptors depend on these rules, so a change to them needs a new version of the kinds.
"""

import io
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import numpy as np

from hashweave.errors import InputError, import_extra, shown
from hashweave.features.base import Unreadable

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 80_000_000
MAX_FILE_BYTES = 256_000_000

# Pillow knows many more, and reads some of them by starting another program.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_THUMBNAIL_SIDE = 320

Given = str | bytes
"""The path of an image file, or its content."""

T = TypeVar("T")

_is_for_a_stranger = ContextVar("is_for_a_stranger", default=False)


@contextmanager
def without_files() -> Iterator[None]:
    """Refuse paths within the block, for a user who may not read this machine's files."""
    before = _is_for_a_stranger.set(True)
    try:
        yield
    finally:
        _is_for_a_stranger.reset(before)


def check_may_read(path: object) -> None:
    if _is_for_a_stranger.get():
        raise InputError(
            f"The server reads no file that a request names, such as {shown(path)}. To search by a "
            "picture, upload it to /search/image. Pictures are added on the server's own machine."
        )


def locate(path: str, folder: Path | None) -> str:
    """A relative path starts in `folder`, or else in the working directory."""
    check_may_read(path)
    # A table may have been written on Windows.
    spellings = (os.path.expanduser(path), path.replace("\\", "/"))  # noqa: PTH111
    starts = [Path()] if folder is None else [folder, Path()]
    places = [str((start / one).absolute()) for start in starts for one in spellings]
    return path if "://" in path else next(filter(os.path.exists, places), places[0])


def read_picture(given: Given, side: int) -> "Image | Unreadable":
    """Decode an image, which may be shrunk as long as both of its sides stay above `side`."""
    pillow = import_extra("PIL.Image", "images")
    try:
        with _opened(given) as file:
            return _decoded(file, side)
    except pillow.UnidentifiedImageError:
        reason = f"it is not a sound {', '.join(_FORMATS[:-1])} or {_FORMATS[-1]} image"
        if "AVIF" not in pillow.OPEN:
            reason += ", or it is AVIF, which needs Pillow 11.3"
    except (pillow.DecompressionBombError, pillow.DecompressionBombWarning):
        reason = f"it is too large: the limit is {MAX_PIXELS:,} pixels"
    except InputError as error:
        reason = str(error)
    except Exception as error:  # Decoders raise nearly every type of error on a damaged file.
        reason = getattr(error, "strerror", None) or f"it is damaged: {error}"
    return Unreadable(f"{given!r}: {reason}" if isinstance(given, str) else reason)


def on_all_cores(work: Callable[[Given], T], values: Sequence[Given]) -> list[T]:
    """Threads will do, for decoding, resizing and Fourier transforms release Python's lock."""
    if len(values) == 1:
        return [work(values[0])]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(work, values))


def thumbnail(path: str) -> bytes | Unreadable:
    """A small JPEG made from the pixels alone, so that nothing else in the file is passed on."""
    picture = read_picture(path, _THUMBNAIL_SIDE)
    if isinstance(picture, Unreadable):
        return picture
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.info.clear()
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=90, subsampling=0)
    return content.getvalue()


def _opened(given: Given) -> BinaryIO:
    if isinstance(given, bytes):
        _check_size(len(given))
        return io.BytesIO(given)
    if "://" in given:
        raise InputError("addresses are never fetched. Download the image, and give its path")
    status = Path(given).stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError("it is not a file")
    _check_size(status.st_size)
    return Path(given).open("rb")


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise InputError(f"it is too large: the limit is {MAX_FILE_BYTES:,} bytes")


def _decoded(file: BinaryIO, side: int) -> "Image":
    from PIL import Image, ImageOps

    Image.init()
    picture: Image.Image = Image.open(file, formats=[f for f in _FORMATS if f in Image.OPEN])
    if picture.width * picture.height > MAX_PIXELS:
        raise InputError(
            f"it is too large: {picture.width:,} by {picture.height:,}, "
            f"and the limit is {MAX_PIXELS:,} pixels"
        )
    # A JPEG decodes several times faster at a fraction of its size.
    picture.draft(None, (2 * side, 2 * side))
    picture.load()
    ImageOps.exif_transpose(picture, in_place=True)
    picture = _as_rgb(picture)
    factor = min(picture.size) // (2 * side)
    return picture.reduce(factor) if factor > 1 else picture


def _as_rgb(picture: "Image") -> "Image":
    """What is transparent becomes white, whichever colour lies hidden there."""
    from PIL import Image

    if picture.mode == "F" or picture.mode.startswith("I"):
        picture = Image.fromarray(_eight_bits(np.asarray(picture)))
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    layer, paper = picture.convert("RGBA"), Image.new("RGB", picture.size, "white")
    paper.paste(layer, mask=layer)
    return paper


def _eight_bits(deep: np.ndarray) -> np.ndarray:
    """Pillow would clip at 255. Few files fill their depth, so the brightest value tells it."""
    values = np.nan_to_num(deep.astype(np.float32), copy=False, posinf=0).clip(0)
    brightest = float(values.max())
    white = next((top for top in (1, 255, 4095, 65535) if brightest <= top), brightest)
    return np.rint(values * (255 / white)).astype(np.uint8)
