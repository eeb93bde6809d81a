"""What a user can say about a table."""

import datetime as dt
import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from netsway.data.names import listing
from netsway.errors import NetswayError, Option

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Columns: TypeAlias = Hashable | Sequence[Hashable]
Length: TypeAlias = float | str | dt.timedelta | np.timedelta64


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read` and of `read_ties`. None leaves the matter to the table."""

    time: Columns = None
    agent: Hashable = None
    opinion: Hashable = None
    adopted: Hashable = None
    group: Hashable = None
    choices: bool | None = None
    run: Hashable = None
    topic: Hashable = None
    spend: Hashable = None
    drivers: Columns = None
    source: Columns = None
    target: Columns = None
    weight: Hashable = None
    delay: Hashable = None
    where: Mapping[Any, object] | None = None
    values: Mapping[Any, float | None] | None = None
    ignore: Columns = None
    order: Sequence[Hashable] | None = None
    every: Length | None = None
    layout: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    date_format: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for name, example in (("where", {"group": 1}), ("values", {"yes": 1})):
            if not isinstance(getattr(self, name), Mapping | None):
                raise NetswayError(
                    "{name} is not a dict. Write it like {example}.",
                    name=name,
                    example=Option(name, example),
                )
        if self.decimal not in (None, ".", ","):
            raise NetswayError(
                "{given} is no decimal mark. Give a point or a comma.",
                given=Option("decimal", self.decimal),
            )

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """Return the options in `keywords`, and refuse any other."""
        if unknown := keywords.keys() - {field.name for field in fields(cls)}:
            raise NetswayError(f"read has no keyword {listing(unknown)}. Check its spelling.")
        return cls(**keywords)

    def label_columns(self) -> list[Hashable]:
        """Return the columns that are said to hold names, which must stay as they were typed."""
        named = [self.agent, self.run, self.topic, self.group, self.source, self.target]
        filters = [str(key).removesuffix("!") for key in self.where or ()]
        return [*(name for given in named for name in several(given)), *filters]


def several(value: Any) -> list[Any]:
    """Return one value, many or None as a list."""
    return [] if value is None else list(value) if pd.api.types.is_list_like(value) else [value]
