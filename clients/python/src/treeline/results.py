"""What the client and the reader return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

Offsets = Mapping[str, Mapping[int, int]]
"""For each partition of each topic, the first offset that is not reflected."""

BATCH = 1000  # the most ids or pairs in one request

T = TypeVar("T")


class MixedSpaces(RuntimeError):
    """The service is replacing its vectors with incomparable ones. Try again shortly."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """Nodes, the best first."""

    ids: list[str]
    scores: NDArray[np.float64]
    offsets: Offsets


@dataclass(frozen=True, eq=False)
class Recommendations(Ranking):
    """A list. Its source is "popular" if there was no edge to go by."""

    source: Literal["personal", "popular"]
    because: list[list[str]] | None = None


@dataclass(frozen=True, eq=False)
class Vectors:
    """Vectors of one space: a row of the matrix for each id that has one, in the order asked."""

    ids: list[str]
    matrix: NDArray[np.float32]
    space: str
    offsets: Offsets

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {node: row for row, node in enumerate(self.ids)}

    def __contains__(self, node: str) -> bool:
        return node in self._rows

    def __getitem__(self, node: str) -> NDArray[np.float32]:
        row: NDArray[np.float32] = self.matrix[self._rows[node]]
        return row


@dataclass(frozen=True, eq=False)
class Pairs:
    """A row for each pair, and a column for each name, in alphabetical order. A null is NaN."""

    names: list[str]
    matrix: NDArray[np.float64]
    offsets: Offsets


def listed(items: Iterable[T]) -> list[T]:
    """Refuses one string, whose letters would pass for ids."""
    if isinstance(items, str):
        raise TypeError(f"expected a list, and got the string {items!r}")
    return list(items)


def batches(items: list[T]) -> list[list[T]]:
    """Returns at least one."""
    return [items[first : first + BATCH] for first in range(0, max(1, len(items)), BATCH)]


def parse_offsets(raw: Mapping[str, Mapping[str, int]]) -> Offsets:
    return {topic: {int(partition): offset for partition, offset in own.items()} for topic, own in raw.items()}


def stack(
    ids: list[str], found: Mapping[str, Sequence[float] | NDArray[np.float32]], spaces: set[str], offsets: Offsets
) -> Vectors:
    if len(spaces) > 1:
        raise MixedSpaces(f"the vectors are of the spaces {sorted(spaces)}: the service is replacing them")
    present = [node for node in ids if node in found]
    matrix = np.array([found[node] for node in present], dtype=np.float32) if present else np.empty((0, 0), np.float32)
    return Vectors(present, matrix, next(iter(spaces), ""), offsets)
