"""Writes the Parquet files in this folder. Run it here, with pyarrow installed."""

import datetime as dt
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

NOON = dt.datetime(2026, 3, 27, 12, 0, 0, 250000, dt.UTC)


def write_types() -> None:
    """One value and one null of each type."""
    values = {
        "text": (" Zoë ", pa.string()),
        "category": ("like", pa.dictionary(pa.int32(), pa.string())),
        "int8": (-7, pa.int8()),
        "int64": (2**63 - 1, pa.int64()),
        "uint32": (2**32 - 1, pa.uint32()),
        "uint64": (2**64 - 1, pa.uint64()),
        "float": (0.1, pa.float32()),
        "whole": (12.0, pa.float64()),
        "rounded": (2.0**60, pa.float64()),
        "bool": (True, pa.bool_()),
        "decimal": (Decimal("-2.50"), pa.decimal128(9, 2)),
        "number": (Decimal(10**30 + 1), pa.decimal128(38, 0)),
        "uuid": (uuid.UUID(int=0xABC).bytes, pa.uuid()),
        "date": (dt.date(1969, 12, 31), pa.date32()),
        "ms": (NOON, pa.timestamp("ms", "Europe/Paris")),
        "ns": (NOON.replace(tzinfo=None), pa.timestamp("ns")),
        "struct": ({"id": 5}, pa.struct({"id": pa.int32()})),
        "list": ([1, 2], pa.list_(pa.int32())),
    }
    table = pa.table({name: pa.array([value, None], kind) for name, (value, kind) in values.items()})
    pq.write_table(table, "types.parquet", store_schema=False, write_statistics=False)
    old = table.select(["decimal", "ms"])
    pq.write_table(old, "spark.parquet", use_deprecated_int96_timestamps=True, store_decimal_as_integer=True)


def write_edges() -> None:
    """The same 600 edges in each compression, over several row groups and pages."""
    rows = range(600)
    table = pa.table({
        "note": [["x"]] * len(rows),
        "ts": pa.array([NOON + dt.timedelta(seconds=i // 100) for i in rows], pa.timestamp("us", "UTC")),
        "Target": [f"n{i % 7}" for i in rows],
        "Source": [i % 50 for i in rows],
        "weight": [None if i % 2 else 2.5 for i in rows],
    })
    for i, codec in enumerate(["none", "snappy", "gzip", "zstd", "lz4", "brotli"]):
        pq.write_table(
            table, f"edges-{codec}.parquet", compression=codec, row_group_size=400, max_rows_per_page=300,
            data_page_version=["1.0", "2.0"][i % 2], use_dictionary=codec != "zstd", store_schema=False,
        )


def write_small_tables() -> None:
    pq.write_table(pa.table({"user_id": [1, 2], "item_id": [2, 3]}), "two-kinds.parquet")
    pq.write_table(pa.table({"src": ["a", "b"], "dst": ["b", None]}), "null-end.parquet")
    pq.write_table(pa.table({"src": pa.array([], pa.string()), "dst": pa.array([], pa.string())}), "empty.parquet")
    times = pa.array([NOON.replace(tzinfo=None), dt.datetime(2026, 3, 28)], pa.timestamp("us"))
    pq.write_table(pa.table({"label": ["a", "b"], "id": [7, 8], "ts": times}), "nodes.parquet")


write_types()
write_edges()
write_small_tables()
