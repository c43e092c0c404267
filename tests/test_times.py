from datetime import timedelta

import pytest

from ltddm.data.times import as_length


@pytest.mark.parametrize(
    ("length", "seconds"),
    [
        *[
            (spelling, 300)
            for spelling in ("5min", "5m", "5 Minutes", "PT5M", "300", 300, "00:05:00")
        ],
        *[(spelling, 86400) for spelling in ("1d", "1D", "24H", "P1D", "1 day", timedelta(1))],
        ("1h30m", 5400),
        ("2w", 14 * 86400),
        ("250ms", 0.25),
    ],
)
def test_lengths(length, seconds):
    assert as_length(length, "step") == seconds


@pytest.mark.parametrize("length", ["P1M", "P1Y", "P1M2DT3M", "1M", "2 months", "1y"])
def test_months_and_years_are_no_lengths(length):
    with pytest.raises(ValueError, match="months and years differ"):
        as_length(length, "step")


@pytest.mark.parametrize("length", ["soon", "", "nan", "NaT", "0s", -1, "-5min"])
def test_a_length_is_positive(length):
    with pytest.raises(ValueError, match="step"):
        as_length(length, "step")
