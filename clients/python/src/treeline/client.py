"""Calls the query API."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import urllib3

from treeline.results import Offsets, Pairs, Ranking, Recommendations, Vectors, batches, listed, parse_offsets, stack


class Refused(RuntimeError):
    """A request was not served. The field is the one that is wrong, if any."""

    def __init__(self, message: str, status: int, field: str | None) -> None:
        super().__init__(message)
        self.status = status
        self.field = field


class Client:
    """Asks any member, or a load balancer in front of them. It keeps its connections, and threads may share it."""

    def __init__(
        self, url: str = "http://127.0.0.1:8080", key: str | None = None, timeout: float = 30, retries: int = 2
    ) -> None:
        self._url = url.rstrip("/")
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        # Every request only reads, so any may be sent again.
        retry = urllib3.Retry(retries, allowed_methods=["POST"], status_forcelist=[429, 503], raise_on_status=False)
        self._pool = urllib3.PoolManager(headers=headers, maxsize=16, timeout=timeout, retries=retry)

    def recommend(
        self,
        node: str | None = None,
        *,
        items: Iterable[str] = (),
        k: int = 20,
        match: Iterable[str] = (),
        exclude: Iterable[str] = (),
        where: Mapping[str, object] | None = None,
        repeats: bool | None = None,
        explain: bool = False,
        after: Offsets | None = None,
    ) -> Recommendations:
        """What a node, a session of items (the oldest first) or both will link to next."""
        selection = _selection(node, items, k, match, exclude, where)
        answer = self._post("recommend", after, repeats=repeats, explain=explain, **selection)
        ranking = _ranking(answer)
        because = [item["because"] for item in answer["items"]] if explain else None
        return Recommendations(ranking.ids, ranking.scores, ranking.offsets, answer["source"], because)

    def similar(
        self,
        node: str | None = None,
        *,
        items: Iterable[str] = (),
        k: int = 20,
        match: Iterable[str] = (),
        exclude: Iterable[str] = (),
        where: Mapping[str, object] | None = None,
        after: Offsets | None = None,
    ) -> Ranking:
        """The nodes that are most like a node, or like several together."""
        return _ranking(self._post("similar", after, **_selection(node, items, k, match, exclude, where)))

    def vectors(self, ids: Iterable[str], *, after: Offsets | None = None) -> Vectors:
        """The vectors of any nodes that have an edge, tracked or not."""
        wanted = listed(ids)
        answers = self._post_all("vectors", "ids", wanted, after)
        found = {node: vector for answer in answers for node, vector in answer["vectors"].items()}
        return stack(wanted, found, {answer["space"] for answer in answers}, parse_offsets(answers[0]["offsets"]))

    def pairs(self, pairs: Iterable[tuple[str, str]], *, after: Offsets | None = None) -> Pairs:
        """What the graph says of each pair of a source and a target."""
        answers = self._post_all("pairs", "pairs", [{"src": src, "dst": dst} for src, dst in pairs], after)
        rows = [pair["features"] for answer in answers for pair in answer["pairs"]]
        names = sorted(rows[0]) if rows else []
        matrix = np.array([[row[name] for name in names] for row in rows], dtype=np.float64)
        return Pairs(names, matrix.reshape(len(rows), len(names)), parse_offsets(answers[0]["offsets"]))

    def close(self) -> None:
        self._pool.clear()

    def _post_all(self, name: str, field: str, entries: list[Any], after: Offsets | None) -> list[Any]:
        """No answer is older than the first, whichever member gives it."""
        first, *others = batches(entries)
        answer = self._post(name, after, **{field: first})
        return [answer] + [self._post(name, parse_offsets(answer["offsets"]), **{field: batch}) for batch in others]

    def _post(self, name: str, after: Offsets | None, **fields: Any) -> Any:
        request = {field: value for field, value in (fields | {"after": after}).items() if value is not None}
        body = json.dumps(request, ensure_ascii=False).encode()
        response = self._pool.request("POST", f"{self._url}/v1/{name}", body=body, redirect=False)
        if response.status == 200:
            return json.loads(response.data)
        try:
            refusal = json.loads(response.data)
            message, field = refusal["error"], refusal.get("field")
        except (ValueError, KeyError, TypeError):  # a proxy's, say
            message, field = f"the answer has status {response.status}", None
        raise Refused(message, response.status, field)


def _selection(
    node: str | None,
    items: Iterable[str],
    k: int,
    match: Iterable[str],
    exclude: Iterable[str],
    where: Mapping[str, object] | None,
) -> dict[str, Any]:
    return {
        "node": node,
        "items": listed(items),
        "k": int(k),
        "match": [match] if isinstance(match, str) else list(match),
        "exclude": listed(exclude),
        "where": dict(where or {}),
    }


def _ranking(answer: Any) -> Ranking:
    scores = np.array([item["score"] for item in answer["items"]], dtype=np.float64)
    return Ranking([item["id"] for item in answer["items"]], scores, parse_offsets(answer["offsets"]))
