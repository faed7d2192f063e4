"""Builds, serialises, parses and sorts small objects, which is nearly all allocation: records.py ROUNDS."""
import json
import sys

for _ in range(int(sys.argv[1])):
    records = [{"id": n, "name": f"user {n}", "tags": [str(n % 7), str(n % 13)]} for n in range(20000)]
    parsed = json.loads(json.dumps(records))
    parsed.sort(key=lambda record: (record["tags"], record["name"].split()))
