import io

import numpy as np
import pytest
from PIL import Image
from scipy import stats
from skimage.filters import gabor

from hashweave.features.images import descriptors
from hashweave.features.kinds.image import WIDTHS, Picture


def stripes(side, frequency, angle):
    down, across = np.mgrid[:side, :side]
    phase = 2 * np.pi * frequency * (across * np.cos(angle) + down * np.sin(angle))
    return (0.5 + 0.4 * np.cos(phase)).astype(np.float32)


@pytest.mark.parametrize("size", [(1, 1), (500, 2), (96, 96)])
def test_a_blank_picture_of_any_size_gives_the_809_numbers_of_the_thesis(size):
    parts = descriptors.describe(Image.new("RGB", size))
    assert {name: len(part) for name, part in parts.items()} == WIDTHS
    assert sum(WIDTHS.values()) == 809
    assert all(np.isfinite(part).all() for part in parts.values())


def test_colour_moments_match_scipy():
    rgb = np.random.default_rng(0).random((96, 96, 3)) ** 3
    cell = rgb[32:64, 64:, 1].ravel()
    expected = [cell.mean(), cell.std(), np.cbrt(stats.moment(cell, 3))]
    assert descriptors.color_moments(rgb).reshape(3, 3, 3, 3)[1, 2, 1] == pytest.approx(expected)


@pytest.mark.parametrize(("scale", "turn"), [(0, 0), (2, 3), (4, 6)])
def test_gabor_texture_matches_the_convolution_of_scikit_image(scale, turn):
    grey = np.random.default_rng(0).random((64, 64), np.float32)
    response = np.hypot(*gabor(grey - grey.mean(), 0.35 / 2 ** (scale / 2), turn * np.pi / 8))
    found = descriptors.gabor_texture(grey).reshape(5, 8, 3)[scale, turn]
    assert found[:2] == pytest.approx([response.mean(), response.std()], rel=0.01)


@pytest.mark.parametrize(("scale", "turn"), [(0, 2), (1, 0), (2, 5)])
def test_gist_finds_the_scale_direction_and_place_of_stripes(scale, turn):
    grey = np.full((96, 96), 0.5, np.float32)
    grey[24:48, 48:72] = stripes(24, 0.3 / 1.85**scale, turn * np.pi / 8)
    found = descriptors.gist(grey).reshape(4, 8, 4, 4)
    assert np.unravel_index(found.argmax(), found.shape) == (scale, turn, 1, 2)


def test_edges_fall_in_the_bin_of_their_direction():
    grey = np.zeros((96, 96), np.float32)
    grey[:, 48:] = 1
    for turns, bin in enumerate([0, 27, 18, 9]):
        found = descriptors.edge_directions(np.rot90(grey, turns))
        assert np.flatnonzero(found).tolist() == [bin, 36]
        assert found.sum() == pytest.approx(1)


def test_binary_patterns_ignore_brightness_and_tell_directions_apart():
    grey = (200 * stripes(96, 0.07, 0.4)).astype(np.uint8)
    found = descriptors.local_binary_patterns(grey)
    assert np.abs(found - descriptors.local_binary_patterns(grey + 50)).sum() < 0.05
    assert np.abs(found - descriptors.local_binary_patterns(grey.T.copy())).sum() > 1


def test_a_picture_gives_the_same_extract_alone_or_among_others():
    contents = []
    for pixels in np.random.default_rng(0).integers(256, size=(6, 40, 50, 3), dtype=np.uint8):
        Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
        contents.append(content.getvalue())
    assert Picture().extract(contents) == [Picture().extract([one])[0] for one in contents]
