"""Writes records.json: records from Confluent's Python client, and the schemas that it registered for them.

Run it in this folder, after: pip install 'confluent-kafka[avro,protobuf,json]' grpcio-tools
"""

import base64
import datetime as dt
import importlib
import json
import subprocess
import sys
import tempfile
import threading
import uuid
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

Json = dict[str, Any]
NOON = dt.datetime(2026, 3, 27, 12, 0, 0, 250000, dt.UTC)
schemas: list[Json] = []
records: dict[str, list[Json]] = {}


class Registry(BaseHTTPRequestHandler):
    """Enough of a registry for serializers: it registers schemas, and finds them again."""

    def do_POST(self) -> None:
        subject = unquote(urlparse(self.path).path.split("/")[2])
        given = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not urlparse(self.path).path.startswith("/subjects/"):
            return self.answer({"error_code": 40401}, 404)
        versions = [s for s in schemas if s["subject"] == subject]
        same = [s for s in versions if s["schema"] == given["schema"]]
        if not same:
            same = [{**given, "subject": subject, "version": len(versions) + 1, "id": len(schemas) + 1}]
            schemas.append(same[0])
        self.answer(same[0])

    def do_GET(self) -> None:
        path = unquote(urlparse(self.path).path)
        found = [s for s in schemas if path == f"/subjects/{s['subject']}/versions/{s['version']}"]
        self.answer(*([found[0], 200] if found else [{"error_code": 40401, "message": "not found"}, 404]))

    def answer(self, body: Any, status: Any = 200) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_: Any) -> None:
        pass


server = HTTPServer(("127.0.0.1", 0), Registry)
threading.Thread(target=server.serve_forever, daemon=True).start()
client = SchemaRegistryClient({"url": f"http://127.0.0.1:{server.server_port}"})


def produce(topic: str, serializer: Any, value: Any, key_serializer: Any = None, key: Any = None) -> None:
    record = {}
    if key is not None:
        record["key"] = key_serializer(key, SerializationContext(topic, MessageField.KEY))
    if value is not None:
        record["value"] = serializer(value, SerializationContext(topic, MessageField.VALUE))
    records.setdefault(topic, []).append({part: base64.b64encode(data).decode() for part, data in record.items()})


def record(name: str, /, **fields: Any) -> Json:
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def avro(schema: Any, *references: SchemaReference) -> Any:
    return AvroSerializer(client, Schema(json.dumps(schema), "AVRO", list(references)))


def json_schema(schema: Json) -> Any:
    return JSONSerializer(json.dumps(schema), client)


def write_avro() -> None:
    # The stream of every format: its schema gains an op, a weight and a time.
    produce("avro", avro(record("shop.Edge", src="long", dst="string")), {"src": 0, "dst": "Zoë"})
    op = {"type": "enum", "name": "Op", "symbols": ["INSERT", "DELETE"]}
    ts = {"type": "long", "logicalType": "timestamp-micros"}
    later = avro(record("shop.Edge", op=op, dst="string", src=["long", "string"], weight=["null", "double"], ts=["null", ts]))
    produce("avro", later, {"op": "INSERT", "src": 2**63 - 1, "dst": 'a "b"', "weight": 2.5, "ts": NOON})
    produce("avro", later, {"op": "INSERT", "src": 7, "dst": "hat", "weight": None, "ts": None})
    produce("avro", later, {"op": "DELETE", "src": 0, "dst": "Zoë", "weight": None, "ts": None})

    client.register_schema("user", Schema(json.dumps(record("people.User", id="long")), "AVRO"))
    user = SchemaReference("people.User", "user", 1)
    client.register_schema("pair", Schema(json.dumps(record("people.Pair", a="User", b="people.User")), "AVRO", [user]))
    types = record(
        "shop.Types", pair="people.Pair", user="people.User", flag="boolean", single="float", raw="bytes",
        price={"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
        number={"type": "fixed", "name": "Number", "size": 9, "logicalType": "decimal", "precision": 20},
        uuid={"type": "string", "logicalType": "uuid"}, day={"type": "int", "logicalType": "date"},
        local={"type": "long", "logicalType": "local-timestamp-millis"},
        tags={"type": "array", "items": "string"}, counts={"type": "map", "values": ["null", "int"]},
        chain=record("Link", next=["null", "Link"]),
    )
    produce("avro-types", avro(types, SchemaReference("people.Pair", "pair", 1), user), {
        "pair": {"a": {"id": 1}, "b": {"id": -2}}, "user": {"id": 3}, "flag": True, "single": 0.1, "raw": b"\x00\xff",
        "price": Decimal("-2.50"), "number": Decimal(10**19), "uuid": uuid.UUID(int=0xABC), "day": dt.date(1969, 12, 31),
        "local": NOON.replace(tzinfo=None), "tags": ["a\n", ""], "counts": {"x": 1, "y": None}, "chain": {"next": {"next": None}},
    })

    since = {"type": "int", "connect.name": "io.debezium.time.Date"}
    row = record("db.public.follows.Value", id="int", src="string", dst="string", ts=["null", since])
    source = record("io.debezium.connector.postgresql.Source", table="string")
    envelope = avro(record("db.public.follows.Envelope", before=["null", row], after=["null", "Value"], source=source, op="string"))
    key = avro(record("db.public.follows.Key", id="int"))
    for op_code, number, after in changes():
        value = {"before": None, "after": after, "source": {"table": "follows"}, "op": op_code}
        produce("avro-debezium", envelope, value if op_code else None, key, {"id": number})
    flat = avro(row)
    for op_code, number, after in changes():
        produce("avro-flat", flat, after, key, {"id": number})


def changes() -> list[tuple[str, int, Json | None]]:
    """Two rows; the first gets another target, and the second is deleted, with its tombstone."""
    def row(number: int, dst: str) -> Json:
        return {"id": number, "src": "ann", "dst": dst, "ts": 20539}
    return [("c", 0, row(0, "bob")), ("c", 1, row(1, "cy")), ("u", 0, row(0, "dee")), ("d", 1, None), ("", 1, None)]


def write_json_schema() -> None:
    def properties(title: str, **types: Any) -> Json:
        return {"title": title, "type": "object", "properties": types}

    def nullable(schema: Json) -> Json:
        return {"oneOf": [{"type": "null"}, schema]}

    produce("json", json_schema(properties("Edge", src={"type": "integer"})), {"src": 0, "dst": "Zoë"})
    later = json_schema(properties("Edge", src={"type": "integer"}, weight={"type": "number"}))
    produce("json", later, {"src": 2**63 - 1, "dst": 'a "b"', "weight": 2.5, "ts": NOON.isoformat()})
    produce("json", later, {"src": 7, "dst": "hat"})
    produce("json", later, {"op": "delete", "src": 0, "dst": "Zoë"})

    row = properties("db.public.follows.Value", ts=nullable({"type": "integer", "title": "io.debezium.time.Date"}))
    envelope = properties("db.public.follows.Envelope", before=nullable(row), after=nullable({"$ref": "#/definitions/row"}))
    values, keys = json_schema({**envelope, "definitions": {"row": row}}), json_schema(properties("db.public.follows.Key"))
    for op_code, number, after in changes():
        value = {"before": None, "after": after, "source": {"table": "follows"}, "op": op_code}
        produce("json-debezium", values, value if op_code else None, keys, {"id": number})
    scaled = {"title": "org.apache.kafka.connect.data.Decimal", "connect.parameters": {"scale": "2"}}
    produce("json-decimal", json_schema(properties("Edge", weight=scaled)), {"src": "a", "dst": "b", "weight": "APo="})


def write_protobuf() -> None:
    sources = sorted(Path().glob("*.proto"))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", "-I.", f"--python_out={folder}", *sources], check=True)
        sys.path.insert(0, folder)
        old, edges, follows = (importlib.import_module(f"{name}_pb2") for name in ["old", "edges", "follows"])

    def send(topic: str, value: Any, key: Any = None) -> None:
        def serializer(message: Any) -> Any:
            return None if message is None else ProtobufSerializer(type(message), client)
        produce(topic, serializer(value), value, serializer(key), key)

    send("protobuf", old.Edge(src=0, dst="Zoë"))
    send("protobuf", edges.Edge(src=2**63 - 1, dst='a "b"', weight=2.5, ts=NOON))
    send("protobuf", edges.Edge(src=7, dst="hat"))
    send("protobuf", edges.Edge(op="DELETE", dst="Zoë"))
    send("protobuf-types", edges.Outer.Types(
        old={"src": -1}, small=-3, large=2**64 - 1, single=0.1, raw=b"\x00\xff", numbers=[1, -2], counts={5: "x"},
        name="n", score={"value": 0}, extra={"k": [1, "v"]}, chain={"chain": {}},
    ))
    for op_code, number, after in changes():
        if after:
            after["ts"] = dt.datetime(2026, 3, 27)
        value = follows.Envelope(after=after, source={"table": "follows"}, op=op_code)
        send("protobuf-debezium", value if op_code else None, follows.Key(id=number))

    # The client registers descriptors, and a real registry gives them back as text.
    for schema in schemas:
        if schema.get("schemaType") == "PROTOBUF":
            descriptor = base64.b64decode(schema["schema"])
            schema["source"] = descriptor[2:2 + descriptor[1]].decode()


write_avro()
write_json_schema()
write_protobuf()
Path("records.json").write_text(json.dumps({"schemas": schemas, "records": records}, indent=1) + "\n")
