import re

import numpy as np
import pytest

from coursemine.privacy.marks import _rounded
from coursemine.render import formats


@pytest.mark.parametrize("usual", range(110, 140, 3))
def test_rounding_keeps_an_ordinary_group_by_the_class_and_others_on_their_side(usual):
    everyones = np.array([10.0, 200.0, *[usual] * 56])  # nine of these are rounded in steps of 50
    mean = everyones.mean()
    low, ordinary, high = (_rounded(np.full(9, mean + gap), everyones) for gap in (-40, -1, 40))
    assert abs(ordinary - mean) <= 7.5
    assert (ordinary - low, high - ordinary) == (50, 50)


@pytest.mark.parametrize("share", [0.0, 1.0])
@pytest.mark.parametrize("passed", range(5, 96, 5))
def test_a_rounded_share_stays_on_its_scale(passed, share):
    everyones = (np.arange(100) < passed).astype(float)
    shown = _rounded(np.full(5, share), everyones)
    assert 0 <= shown <= 1
    assert abs(shown - share) <= 0.1 + 1e-9


def test_a_rounded_mean_gives_a_range_that_holds_the_true_one():
    everyones = np.random.default_rng(0).normal(60, 15, 200).clip(0, 100)
    for size in range(5, 150):
        written = formats.number(_rounded(everyones[:size], everyones), 1)
        _about, low, high = map(float, re.findall(r"[\d.]+", written))
        assert low <= everyones[:size].mean() <= high
    assert formats.percent(formats.About(60, 10) / 100) == "about 60% (50% to 70%)"
    assert formats.percent(formats.About(100, 10) / 100) == "about 100% (90% to 100%)"
