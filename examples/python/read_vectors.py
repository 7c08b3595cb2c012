"""Read Treeline's vectors and recommendations from Redis: read_vectors.py ID [ID ...]

Needs numpy and redis. It follows TREELINE_REDIS_URL and TREELINE_REDIS_PREFIX, as the service does.
"""

import os
import sys
from collections.abc import Sequence
from typing import cast

import numpy as np
import redis
from numpy.typing import NDArray


def read_vectors(client: redis.Redis, prefix: str, ids: Sequence[str]) -> dict[str, NDArray[np.float32]]:
    """One round trip for all the ids. A node that is not tracked, or has no edge, is left out."""
    pipe = client.pipeline(transaction=False)
    for node in ids:
        pipe.hmget(f"{prefix}:vec:{node}", ["vector", "space"])
    found = {node: reply for node, reply in zip(ids, pipe.execute()) if reply[0] is not None}
    if len({space for _, space in found.values()}) > 1:
        raise RuntimeError("the service is replacing its vectors with incomparable ones: try again shortly")
    return {node: np.frombuffer(data, dtype="<f4") for node, (data, _) in found.items()}


def recommendations(client: redis.Redis, prefix: str, node: str, k: int) -> list[str]:
    """The k best nodes to link to next, the best first. A node with no list gets the popular one."""
    members = cast(list[bytes], client.zrevrange(f"{prefix}:rec:{node}", 0, k - 1))
    members = members or cast(list[bytes], client.zrevrange(f"{prefix}:popular", 0, k))
    return [member.decode() for member in members if member.decode() != node][:k]


def main(ids: Sequence[str]) -> None:
    # Leave decode_responses off: a vector is bytes, not text.
    client = redis.Redis.from_url(os.environ.get("TREELINE_REDIS_URL") or "redis://localhost:6379/0")
    prefix = os.environ.get("TREELINE_REDIS_PREFIX") or os.environ.get("TREELINE_NAME") or "treeline"
    vectors = read_vectors(client, prefix, ids)
    units = {node: vector / np.linalg.norm(vector) for node, vector in vectors.items()}
    first = next(iter(units), "")
    for node in ids:
        if node in units:
            cosine = units[node] @ units[first]
            print(f"{node}: cosine with {first} {cosine:.4f}, recommended {recommendations(client, prefix, node, 3)}")
        else:
            print(f"{node}: no vector")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
