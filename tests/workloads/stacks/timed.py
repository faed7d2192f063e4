"""Times itself under 30 different functions. Usage: timed.py FILE work ROUNDS | FILE watch SECONDS"""
import json
import sys
import time
import zlib

ROWS = [{"key": number, "text": str(number) * 5} for number in range(400)]


def work(rounds):
    start = time.perf_counter()
    for _ in range(int(rounds)):
        text = json.dumps(ROWS)
        zlib.compress(text.encode())
        sum(row["key"] * turn for row in json.loads(text) for turn in range(20))
    return {"seconds": time.perf_counter() - start}


def watch(seconds):
    """The times, in nanoseconds, for which it did not run."""
    gaps, last = [], time.perf_counter_ns()
    end = last + int(float(seconds) * 1e9)
    while last < end:
        now = time.perf_counter_ns()
        if now - last > 3000:
            gaps.append(now - last)
        last = now
    return {"gaps": gaps}


level_30 = globals()[sys.argv[2]]
for level in range(30):
    exec(f"def level_{level}(amount): return level_{level + 1}(amount)")
with open(sys.argv[1], "w") as out:
    json.dump(globals()["level_0"](sys.argv[3]), out)
