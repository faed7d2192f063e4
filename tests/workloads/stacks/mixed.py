"""JSON, sorting, regular expressions and zlib, for as many rounds as the argument says."""
import json
import random
import re
import sys
import zlib

random.seed(1)
rows = [{"id": i, "name": f"user{random.randrange(10**6)}", "score": random.random()} for i in range(5000)]
for _ in range(int(sys.argv[1])):
    text = json.dumps(rows)
    sorted(json.loads(text), key=lambda row: (row["name"], row["score"]))
    re.findall(r"user(\d+)7", text)
    zlib.decompress(zlib.compress(text.encode()))
