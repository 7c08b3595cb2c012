"""Reads what the service publishes to Redis."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import redis

from treeline.results import Offsets, Recommendations, Vectors, batches, listed, parse_offsets, stack


class Reader:
    """Reads the keys under a prefix, which is the service's TREELINE_REDIS_PREFIX.

    The client may be any of redis-py's, but must not decode responses: a vector is bytes. A result's offsets are those
    that the meta hash had just before it was read.
    """

    def __init__(self, client: Any, prefix: str = "treeline") -> None:
        self._client = client
        self._prefix = prefix

    @classmethod
    def from_url(cls, url: str = "redis://localhost:6379/0", prefix: str = "treeline") -> "Reader":
        return cls(redis.Redis.from_url(url), prefix)

    def offsets(self) -> Offsets:
        """How far the published vectors reflect the topics. It is empty if nothing is published."""
        return parse_offsets(json.loads(self._client.hget(f"{self._prefix}:meta", "offsets") or "{}"))

    def vectors(self, ids: Iterable[str]) -> Vectors:
        """A node that is not tracked, or has no edge, is left out."""
        return self._read("vec", listed(ids))

    def targets(self, ids: Iterable[str]) -> Vectors:
        """The target vectors, which need TREELINE_PUBLISH_TARGETS."""
        return self._read("tgt", listed(ids))

    def recommend(self, node: str, *, k: int = 20) -> Recommendations:
        """A node's stored list, or the popular one if it has none."""
        if k < 1:
            raise ValueError("k must be at least 1")
        offsets = self.offsets()
        own = self._client.zrevrange(f"{self._prefix}:rec:{node}", 0, k - 1, withscores=True)
        members = own or self._client.zrevrange(f"{self._prefix}:popular", 0, k, withscores=True)
        best = [(member.decode(), score) for member, score in members if member.decode() != node][:k]
        scores = np.array([score for _, score in best], dtype=np.float64)
        return Recommendations([member for member, _ in best], scores, offsets, "personal" if own else "popular")

    def _read(self, kind: str, ids: list[str]) -> Vectors:
        offsets, found, spaces = self.offsets(), {}, set()
        for batch in batches(ids):
            pipe = self._client.pipeline(transaction=False)
            for node in batch:
                pipe.hmget(f"{self._prefix}:{kind}:{node}", ["vector", "space"])
            for node, (data, space) in zip(batch, pipe.execute(), strict=True):
                if data is not None:
                    found[node] = np.frombuffer(data, dtype="<f4")
                    spaces.add(space.decode())
        return stack(ids, found, spaces, offsets)
