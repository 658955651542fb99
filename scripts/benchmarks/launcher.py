"""Runs a command, and writes its times and peak memory to a file.

Linux starts a process's peak at its parent's size, so the parent must be as small as this.
"""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil


def watch_workers(process: psutil.Process, held: list[int]) -> None:
    while True:
        time.sleep(0.5)
        with suppress(psutil.Error):
            held.append(sum(worker.memory_full_info().uss for worker in process.children(recursive=True)))


def main(file: str, *command: str) -> None:
    started, workers = time.monotonic(), [0]
    process = psutil.Popen(command)
    threading.Thread(target=watch_workers, args=(process, workers), daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    memory = 1024 * usage.ru_maxrss + max(workers)
    Path(file).write_text(json.dumps([started, time.monotonic() - started, memory]))
    sys.exit(bool(status))


if __name__ == "__main__":
    main(*sys.argv[1:])
