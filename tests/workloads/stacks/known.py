"""Python stacks with known answers. Usage: known.py KIND SECONDS"""
import sys
import time

KIND, SECONDS = sys.argv[1], float(sys.argv[2])


def burn(turns):
    total = 0
    for turn in range(turns):
        total += turn * turn  # The hottest line.
    return total


def repeat(work):
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        work()


def left_inner():
    burn(300)


def left():
    left_inner()


def right_inner():
    burn(300)


def right():
    right_inner()


def switching():
    """Changes its stack every few microseconds. A left frame never stands on a right one."""
    repeat(lambda: (left(), right()))


class Größe:
    def __init__(self):
        self.value = sorted(numbers(), key=self.weigh)[0]

    def weigh(self, number):
        return burn(10000)


def numbers():
    for number in range(3):
        burn(10000)
        yield number


def layers():
    """Python calls C, which runs a generator and calls Python, whose C library calls Python."""
    import sqlite3

    database = sqlite3.connect(":memory:")
    database.create_function("measure", 0, lambda: Größe().value)
    repeat(lambda: database.execute("select measure()").fetchall())


def reuse():
    """Makes functions and drops them, so that their addresses are reused. run_N calls only new_N."""
    runners = {}
    for number in range(5):
        exec(f"def run_{number}(work): work()", runners)

    def once():
        for number in range(5):
            made = {}
            exec(f"def new_{number}():\n for _ in range(20000): pass", made)
            runners[f"run_{number}"](made.pop(f"new_{number}"))

    repeat(once)


def tasks():
    """Two tasks take turns, and work 3:1."""
    import asyncio

    async def step(turns):
        burn(turns)
        await asyncio.sleep(0)

    async def heavy(end):
        while time.thread_time() < end:
            await step(18000)

    async def light(end):
        while time.thread_time() < end:
            await step(6000)

    async def both(end):
        await asyncio.gather(heavy(end), light(end))

    asyncio.run(both(time.thread_time() + SECONDS))


def in_thread():
    repeat(left)


def in_fork():
    repeat(right)


def asleep(event):
    event.wait()


def family():
    """A busy thread, a waiting thread, a fork and a new interpreter."""
    import os
    import subprocess
    import threading

    if not os.fork():
        in_fork()
        os._exit(0)
    child = subprocess.Popen([sys.executable, __file__, "switching", str(SECONDS)])
    event = threading.Event()
    threading.Thread(target=asleep, args=[event]).start()
    busy = threading.Thread(target=in_thread)
    busy.start()
    print("ready", flush=True)
    busy.join()
    event.set()
    child.wait()
    os.wait()


def serving():
    import threading

    threading.Thread(target=asleep, args=[threading.Event()], daemon=True).start()
    print("ready", flush=True)
    repeat(left)


def descend(depth):
    return descend(depth - 1) if depth > 1 else repeat(left)


def deep():
    sys.setrecursionlimit(5000)
    descend(1500)


globals()[KIND]()
