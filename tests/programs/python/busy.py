"""Leaks nothing, though it leaves daemon threads at work, and its workers leave garbage."""
import gc
import json
import multiprocessing
import queue
import threading
import time
import zlib

import numpy


def work(number):
    gc.disable()
    ring = [bytes(3000000 + number)]
    ring.append(ring)
    return len(json.loads(json.dumps([str(n) for n in range(1000)])))


def compress(held, started):
    data = [numpy.ones(1000), bytes(100000), held]
    started.release()
    while True:
        zlib.compress(data[1])


def sleep(held, started):
    data = [numpy.ones(1000), held]
    started.release()
    time.sleep(1000 + len(data))


def trade(inbox, outbox):
    for number in range(5000):
        outbox.put({"number": str(number)})
        inbox.get()


if __name__ == "__main__":
    for number, method in enumerate(["fork", "spawn"]):
        worker = multiprocessing.get_context(method).Process(target=work, args=(number,))
        worker.start()
        worker.join()
        print(worker.exitcode)
    left, right = queue.SimpleQueue(), queue.SimpleQueue()
    traders = [threading.Thread(target=trade, args=pair) for pair in [(left, right), (right, left)]]
    for trader in traders:
        trader.start()
    for trader in traders:
        trader.join()
    started = threading.Semaphore(0)
    for target in compress, sleep:
        threading.Thread(target=target, args=(str(target), started), daemon=True).start()
        started.acquire()
