import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from howsure.reporting.digits import Digits, estimate, number, p_value, printable
from howsure.reporting.units import CHANGE

quick = settings(max_examples=300, derandomize=True, deadline=None)


def read(text):
    return float(text.replace(",", ""))


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (4201.754, 43.4, "4,202"),
        (4201.754, 434, "4,200"),
        (0.123456, 0.0099, "0.1235"),
        (0.123456, 0.00999, "0.123"),
        (-0.001, 3, "0.0"),
        (1e9 + 0.12345, 0.07, "1,000,000,000.123"),
        (1.2344e-12, 3e-14, "1.234e-12"),
        (10000.0, 0.0, "10,000"),
        (-math.inf, 1, "-inf"),
        (None, 1, "-"),
    ],
)
def test_digits_follow_the_error(value, error, text):
    assert number(value, error) == text


@quick
@given(st.floats(-1e60, 1e60), st.floats(1e-60, 1e60))
def test_rounding_loses_little_beside_the_error(value, error):
    assert abs(read(number(value, error)) - value) <= 0.051 * error + 1e-13 * abs(value)


@quick
@given(st.floats(1e-300, 1), st.sampled_from([0.1, 0.05, 0.01]))
def test_a_p_value_is_never_zero_nor_rounded_across_the_threshold(p, threshold):
    shown = read(p_value(p, threshold))
    assert shown > 0
    assert (shown <= threshold) == (p <= threshold)


@quick
@given(st.floats(1e-300, 0.999))
def test_a_bound_on_a_p_value_is_rounded_up(p):
    assert p * (1 - 2e-4) <= read(p_value(p, at_floor=True).removeprefix("< ")) <= p * 1.11


@quick
@given(st.floats(1e-60, 1e60), st.floats(1e-60, 1e60), st.sampled_from([-1, 1]))
def test_an_estimate_keeps_three_digits_whatever_its_error(size, error, sign):
    assert read(estimate(sign * size, error)) == pytest.approx(sign * size, rel=0.00501, abs=0)


def test_rounding_error_about_zero_reads_as_zero():
    assert Digits(0.1 + 0.2 - 0.3, -1, 1).estimate == "0.00"


def test_an_end_that_just_excludes_the_null_does_not_read_as_the_null():
    assert Digits(1, low=0.0004, high=2, standard_error=0.5).interval == "0.0004 to 2.00"
    assert Digits(2, low=1.0004, high=3, standard_error=0.5, null=1).interval == "1.0004 to 3.00"


def test_a_lift_is_in_percent():
    lift = Digits(0.0512, low=-0.01, high=0.11, unit=CHANGE)
    assert (lift.estimate, lift.interval) == ("+5.12%", "-1.0% to +11.0%")


def test_labels_keep_their_letters_and_lose_their_control_codes():
    assert printable("Zoë 日本\x1b[31m\u202e") == r"Zoë 日本\x1b[31m\u202e"
