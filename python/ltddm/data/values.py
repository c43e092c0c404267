"""Columns of numbers and categories, as features and known tables have them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.errors import BadValue, listed

Cells = NDArray[np.float64]  # a category is its number, and NaN is missing
Categories = tuple[str, ...] | None  # None for a column of numbers

MOST_CATEGORIES = 100  # that a model tells apart; it takes rarer ones as missing
LACKING = "some of the events have the features {}, and some lack them: read all with features="


@dataclass(frozen=True)
class Columns:
    """The names of some columns, and what the cells of each stand for."""

    names: tuple[str, ...] = ()
    categories: tuple[Categories, ...] = ()

    @classmethod
    def read(cls, table: pd.DataFrame) -> tuple[Self, Cells]:
        """A table's columns and its cells."""
        cells, categories = np.empty(table.shape), list[Categories]()
        for place, (_, column) in enumerate(table.items()):
            column = column.infer_objects()
            if column.dtype.kind in "iuf":
                numbers = column.to_numpy(float, na_value=np.nan)
                cells[:, place] = np.where(np.isfinite(numbers), numbers, np.nan)
                categories.append(None)
            else:
                codes, values = pd.factorize(column)
                cells[:, place] = np.where(codes < 0, np.nan, codes)
                flags = pd.api.types.infer_dtype(values) == "boolean"  # spelt as the reader does
                categories.append(tuple(str(v).lower() if flags else str(v) for v in values))
        return cls(tuple(map(str, table.columns)), tuple(categories)), cells

    @classmethod
    def of_all(cls, parts: Iterable[Self]) -> Self:
        """Every column of these, with every category. Numbers beside categories become some."""
        found: dict[str, Categories] = {}
        for part in dict.fromkeys(parts):
            for name, own in zip(part.names, part.categories, strict=True):
                before = found.setdefault(name, own)
                found[name] = before if own is None else (*dict.fromkeys((*(before or ()), *own)),)
        return cls(tuple(found), tuple(found.values()))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        categories = (None if own is None else tuple(own) for own in fields["categories"])
        return cls(tuple(fields["names"]), tuple(categories))

    @property
    def nominal(self) -> list[bool]:
        return [own is not None for own in self.categories]

    def taking(self, theirs: "Columns", cells: Cells, lack: str) -> Cells:
        """Another table's cells in these columns. A category that these lack is missing.

        `lack` is the message for the columns that it does not have.
        """
        if theirs == self:
            return cells
        if lacking := [name for name in self.names if name not in theirs.names]:
            raise BadValue(lack.format(listed(lacking)))
        taken = np.full((len(cells), len(self.names)), np.nan)
        for place, (name, ours) in enumerate(zip(self.names, self.categories, strict=True)):
            own, labels = cells[:, (k := theirs.names.index(name))], theirs.categories[k]
            codes: Any = own[told := ~np.isnan(own)]
            if ours is None and labels is not None and told.any():
                word = labels[int(codes[0])]
                raise BadValue(
                    f"{name!r} held numbers before, but has text here, such as {word!r}: "
                    "mend that cell, or leave it empty"
                )
            if ours is not None:
                if labels is None:  # in this table they happen to be all numbers
                    numbers, codes = np.unique(codes, return_inverse=True)
                    labels = tuple(f"{number:.15g}" for number in numbers)
                places = _index(ours).get_indexer(_index(labels))[codes.astype(int)]
                codes = np.where(places < 0, np.nan, places)
            taken[told, place] = codes
        return taken

    def learning(self, theirs: "Columns", cells: Cells) -> Self:
        """With the categories in another table's cells, commonest first, while there is room.

        With no columns yet, it takes all of that table's.
        """
        ours = self if self.names else theirs
        categories = [own and (own if self.names else ()) for own in ours.categories]
        for k, (name, labels) in enumerate(zip(theirs.names, theirs.categories, strict=True)):
            if not labels or name not in ours.names:
                continue
            if (known := categories[place := ours.names.index(name)]) is not None:
                counts = pd.Series(cells[:, k]).value_counts()
                order = sorted((-count, labels[int(code)]) for code, count in counts.items())  # type: ignore[call-overload]
                more = dict.fromkeys((*known, *(label for _, label in order)))
                categories[place] = tuple(more)[:MOST_CATEGORIES]
        return type(self)(ours.names, tuple(categories))


@dataclass(eq=False, slots=True)
class Features:
    """The values that some events bring, with a row for each."""

    columns: Columns
    cells: Cells

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        distinct = {id(part.columns): part.columns for part in parts}
        columns = Columns.of_all(distinct.values())
        cells = [part.cells if len(distinct) == 1 else part.within(columns) for part in parts]
        return cls(columns, np.concatenate(cells))

    def within(self, columns: Columns) -> Cells:
        return columns.taking(self.columns, self.cells, LACKING)

    def to_frame(self) -> pd.DataFrame:
        columns = zip(self.columns.names, self.columns.categories, self.cells.T, strict=True)
        return pd.DataFrame(
            {
                name: own
                if labels is None
                else pd.Categorical.from_codes(
                    np.nan_to_num(own, nan=-1).astype(int), _index(labels)
                )
                for name, labels, own in columns
            }
        )


def _index(labels: tuple[str, ...]) -> "pd.Index[str]":
    return pd.Index(labels, dtype="str")
