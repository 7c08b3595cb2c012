"""These run against the service and the graph that systemtest/python_test.go sets up."""

import os
import unittest

import numpy as np
import redis

import treeline

api = treeline.Client("http://" + os.environ["TREELINE_API_ADDR"], key=os.environ["TREELINE_API_KEY"])
store = treeline.Reader.from_url(os.environ["TREELINE_REDIS_URL"])


class ServiceTest(unittest.TestCase):
    def test_redis_and_the_api_give_the_same_vectors(self):
        ids = ["user:7", "nobody", "北京"] + [f"absent:{i}" for i in range(2500)] + ["item:0-1"]
        stored = store.vectors(ids)
        asked = api.vectors(ids, after=stored.offsets)
        self.assertEqual((asked.ids, asked.space, asked.offsets), (stored.ids, stored.space, stored.offsets))
        self.assertEqual(
            (asked.ids, asked.matrix.dtype, asked.matrix.shape), (["user:7", "北京", "item:0-1"], np.float32, (3, 16))
        )
        np.testing.assert_allclose(asked["北京"], stored["北京"], atol=0.05 * np.linalg.norm(stored["北京"]))
        self.assertNotIn("nobody", asked)
        self.assertEqual(api.vectors([]).ids, [])

    def test_a_session_gets_items_of_its_taste_with_reasons(self):
        shelf = api.recommend(items=["item:1-0", "item:1-1"], k=4, exclude=["item:1-4"], match="item:*", explain=True)
        self.assertEqual((shelf.source, len(shelf.ids)), ("personal", 4))
        self.assertTrue(all(item.startswith("item:1-") and item not in ("item:1-0", "item:1-4") for item in shelf.ids))
        self.assertTrue(all(reasons and set(reasons) <= {"item:1-0", "item:1-1"} for reasons in shelf.because))
        self.assertTrue(np.all(np.diff(shelf.scores) <= 0))

    def test_a_stranger_gets_the_popular_list(self):
        for source in (api, store):
            self.assertEqual(source.recommend("user:7").source, "personal")
            popular = source.recommend("nobody", k=3)
            self.assertEqual((popular.source, len(popular.ids)), ("popular", 3))

    def test_similar_nodes_are_scored_by_their_cosine(self):
        alike = api.similar("item:2-3", k=2)
        own, other = api.vectors(["item:2-3", alike.ids[0]]).matrix
        self.assertAlmostEqual(alike.scores[0], own @ other / np.linalg.norm(own) / np.linalg.norm(other), places=4)

    def test_where_filters_by_attributes(self):
        where = {"brand": ["acme", "北京"], "price": {"max": 20}}
        self.assertEqual(sorted(api.recommend("user:0", where=where).ids), ["item:2-1", "item:2-2"])
        self.assertEqual(api.similar("item:2-1", where=where).ids, ["item:2-2"])
        with self.assertRaises(treeline.Refused) as refused:
            api.similar("item:2-1", where={"price": {"below": 20}})
        self.assertEqual(refused.exception.field, "where")

    def test_pairs_are_a_matrix(self):
        pairs = api.pairs([("user:0", "item:0-0")] * 1000 + [("nobody", "item:0-0")])
        first, last = (dict(zip(pairs.names, pairs.matrix[row], strict=True)) for row in (0, 1000))
        self.assertEqual((first["edge_weight"], first["src_out_pos_degree"], last["edge_weight"]), (1, 4, 0))
        self.assertTrue(np.isnan(last["cosine"]))

    def test_refusals_name_their_field(self):
        with self.assertRaises(treeline.Refused) as refused:
            api.recommend("user:0", k=0)
        self.assertEqual((refused.exception.status, refused.exception.field), (400, "k"))
        with self.assertRaises(treeline.Refused) as refused:
            treeline.Client("http://" + os.environ["TREELINE_API_ADDR"], key="wrong").similar("user:0")
        self.assertEqual(refused.exception.status, 401)
        with self.assertRaises(TypeError):
            api.vectors("user:0")

    def test_vectors_of_two_spaces_are_refused(self):
        client = redis.Redis.from_url(os.environ["TREELINE_REDIS_URL"])
        for space in ("a", "b"):
            client.hset(f"other:vec:{space}", mapping={"vector": np.ones(2, "<f4").tobytes(), "space": space})
        with self.assertRaises(treeline.MixedSpaces):
            treeline.Reader(client, "other").vectors(["a", "b"])
