"""The five families of descriptors that Zhang (2013, section 4.4) uses, in the same sizes.

They follow the published definitions, and do not reproduce the numbers of the thesis's toolbox.
"""

from functools import cache

import numpy as np
from PIL import Image
from scipy import fft
from skimage.feature import canny, local_binary_pattern
from skimage.filters import gabor_kernel, gaussian, sobel_h, sobel_v

from hashweave.views import Array

SIDE = 96
"""Every picture is resized to a square of this side."""

_GABOR_SIDE = 64
_MARGIN = 16
"""Mirrored pixels around a picture, so that filtering does not wrap one edge onto the other."""
_ORIENTATIONS = np.arange(8) * np.pi / 8


def describe(picture: Image.Image) -> dict[str, Array]:
    square = picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    grey = square.convert("L")
    small = grey.resize((_GABOR_SIDE, _GABOR_SIDE), Image.Resampling.BICUBIC)
    return {
        "color": color_moments(_unit_range(square)),
        "gabor": gabor_texture(_unit_range(small)),
        "gist": gist(_unit_range(grey)),
        "lbp": local_binary_patterns(np.asarray(grey)),
        "edges": edge_directions(_unit_range(grey)),
    }


def color_moments(rgb: Array) -> Array:
    """Stricker and Orengo (1995): three moments of each channel in each cell of a 3 by 3 grid."""
    cell = len(rgb) // 3
    cells = rgb.reshape(3, cell, 3, cell, 3).transpose(0, 2, 4, 1, 3)
    return _moments(cells.reshape(27, -1))


def gabor_texture(grey: Array) -> Array:
    """Manjunath and Ma (1996): three moments of the response at 5 scales and 8 orientations."""
    responses = _responses(np.pad(grey - grey.mean(), _MARGIN, "symmetric"), _gabor_bank())
    return _moments(responses.reshape(len(responses), -1))


def gist(grey: Array) -> Array:
    """Oliva and Torralba (2001): mean responses at 4 scales and 8 orientations on a 4 by 4 grid."""
    padded = np.pad(np.log1p(255 * grey), _MARGIN, "symmetric")
    # Removing slow changes and dividing by the local contrast takes the lighting out.
    detail = padded - _blurred(padded)
    responses = _responses(detail / (0.2 + np.sqrt(np.abs(_blurred(detail**2)))), _gist_bank())
    cell = len(grey) // 4
    return responses.reshape(-1, 4, cell, 4, cell).sum(axis=2).sum(axis=3).ravel() / cell**2


def local_binary_patterns(grey: Array) -> Array:
    """Ojala et al. (2002): the shares of the 58 uniform patterns of 8 neighbors, and the rest."""
    patterns = local_binary_pattern(grey, 8, 1, "nri_uniform")[1:-1, 1:-1]
    return np.bincount(patterns.astype(np.intp).ravel(), minlength=59) / patterns.size


def edge_directions(grey: Array) -> Array:
    """Jain and Vailaya (1996): the shares of Canny edges in 36 directions, and of other pixels."""
    smooth = gaussian(grey, sigma=1)
    edges = canny(smooth, sigma=0, mode="nearest")
    angles = np.arctan2(sobel_h(smooth)[edges], sobel_v(smooth)[edges])
    # Bins are centred on the axes, where many edges lie exactly.
    counts = np.bincount(np.rint(angles * (18 / np.pi)).astype(np.intp) % 36, minlength=36)
    return np.append(counts, grey.size - counts.sum()) / grey.size


def _unit_range(picture: Image.Image) -> Array:
    return np.asarray(picture, np.float32) / 255


def _moments(rows: Array) -> Array:
    """Each row's mean, standard deviation and cube root of the third central moment."""
    mean = rows.mean(axis=1)
    centred = rows - mean[:, None]
    squares = centred * centred
    third = (squares * centred).mean(axis=1)
    return np.stack([mean, np.sqrt(squares.mean(axis=1)), np.cbrt(third)], axis=1).ravel()


def _responses(padded: Array, bank: Array) -> Array:
    filtered = fft.ifft2(fft.fft2(padded) * bank, overwrite_x=True)
    return np.abs(filtered[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN])


def _blurred(padded: Array) -> Array:
    radii, _ = _polar_frequencies(len(padded))
    halved_at_four_cycles = np.exp2(-np.square(radii * len(padded) / 4))
    return fft.ifft2(fft.fft2(padded) * halved_at_four_cycles).real


@cache
def _polar_frequencies(side: int) -> tuple[Array, Array]:
    across, down = np.meshgrid(*[fft.fftfreq(side).astype(np.float32)] * 2)
    return np.hypot(across, down), np.arctan2(down, across)


@cache
def _gabor_bank() -> Array:
    side, bank = _GABOR_SIDE + 2 * _MARGIN, []
    for frequency in 0.35 / np.sqrt(2) ** np.arange(5):
        for angle in _ORIENTATIONS:
            # The magnitude of the spectrum is that of the kernel centred on the origin.
            bank.append(np.abs(fft.fft2(gabor_kernel(frequency, angle), (side, side))))
    return np.array(bank, np.float32)


@cache
def _gist_bank() -> Array:
    radii, angles = _polar_frequencies(SIDE + 2 * _MARGIN)
    bank = []
    for frequency in 0.3 / 1.85 ** np.arange(4):
        for angle in _ORIENTATIONS:
            turn = (angles - angle + np.pi) % (2 * np.pi) - np.pi
            bank.append(np.exp(-3.5 * (radii / frequency - 1) ** 2 - 2 * np.pi * turn**2))
    return np.array(bank, np.float32)
