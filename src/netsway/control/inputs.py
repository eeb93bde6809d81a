"""Check the plain numbers that a user gives for a plan."""

from numbers import Real

import numpy as np

from netsway.arrays import Vector
from netsway.control.options import Numbers
from netsway.errors import NetswayError


def refusal(name: str, value: object, remedy: str) -> NetswayError:
    """Return the error for a keyword whose value cannot be used."""
    return NetswayError(
        "{name} is {value!r}. {remedy}", "bad-value", name=name, value=value, remedy=remedy
    )


def amount(value: object, name: str, *, whole: bool = False) -> float:
    """Return a number that is 0 or more."""
    number = float(value) if isinstance(value, Real) else np.nan
    if not number >= 0 or (whole and not number.is_integer()):
        kind = "whole number" if whole else "number"
        raise refusal(name, value, f"Give a {kind}, 0 or more.")
    return number


def count(value: object, name: str, most: int) -> int:
    if not (isinstance(value, Real) and 1 <= float(value) <= most and float(value).is_integer()):
        raise refusal(name, value, f"Give a whole number from 1 to {most:,}.")
    return int(float(value))


def each_campaign(value: Numbers, campaigns: int, name: str, *, whole: bool = False) -> Vector:
    """Return one amount for each campaign, from one for all or a list."""
    values = np.array(value, object).tolist() if np.ndim(value) else [value] * campaigns
    if len(values) != campaigns:
        raise NetswayError(
            "{name} has {count} values for {campaigns} campaigns. Give one, or one for each.",
            "bad-value",
            name=name,
            count=len(values),
            campaigns=campaigns,
        )
    return np.array([amount(item, name, whole=whole) for item in values])
