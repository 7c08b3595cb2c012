"""Reads Treeline's results into NumPy: Client asks the query API, and Reader reads Redis."""

from treeline.client import Client, Refused
from treeline.reader import Reader
from treeline.results import MixedSpaces, Offsets, Pairs, Ranking, Recommendations, Vectors

__all__ = ["Client", "MixedSpaces", "Offsets", "Pairs", "Ranking", "Reader", "Recommendations", "Refused", "Vectors"]
