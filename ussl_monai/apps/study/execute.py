"""Running jobs in order, here or in worker processes."""

import gc
import multiprocessing
import os
import shutil
import threading
import time
import traceback
import uuid
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import redirect_stderr, redirect_stdout

import torch

from ussl_monai.apps.running import as_command, run_config
from ussl_monai.apps.study.layout import INSTALLED, Job
from ussl_monai.io.errors import causes, short_message


def execute(jobs: Mapping[Job, str], workers: int) -> dict[Job, str]:
    """Run those of `jobs` that are not done; each has a description. Returns why any of them failed."""
    waiting = [job for job in jobs if not job.done]
    for job in waiting:
        if job.after in waiting and job.folder.exists():
            # It came from weights that are gone, and that may not come out the same again.
            job.folder.rename(f"{job.folder}.stale-{uuid.uuid4().hex[:6]}")
    numbers = {job: f"[{number}/{len(waiting)}]" for number, job in enumerate(waiting, 1)}
    failures: dict[Job, str] = {}
    idle = [_Worker(index, workers) for index in range(workers)]
    running: dict[Future[str | None], tuple[Job, _Worker, float]] = {}
    try:
        while waiting or running:
            for job in list(waiting):
                if job.after in failures:
                    waiting.remove(job)
                    failures[job] = failures[job.after]
                elif idle and (job.after is None or job.after.done):
                    waiting.remove(job)
                    print(f"{numbers[job]} {jobs[job]}", flush=True)
                    worker, started = idle.pop(), time.monotonic()
                    running[worker.submit(job)] = job, worker, started
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, worker, started = running.pop(future)
                idle.append(worker)
                if (failure := worker.outcome(future)) or not job.done:
                    failures[job] = failure or f"{job.folder} has no run.json."
                ending = f"FAILED. {failures[job]}" if job in failures else "done"
                print(f"{numbers[job]} after {time.monotonic() - started:.0f} s: {ending}", flush=True)
    finally:
        for worker in idle:
            worker.close()
        # After an interrupt. Python would otherwise wait for their runs to finish.
        for process in multiprocessing.active_children() if running else ():
            process.terminate()
    return failures


class _Worker:
    """A lone worker is this process. Others have a pool each, so that one's death leaves the rest alone."""

    def __init__(self, index: int, count: int) -> None:
        self.index = index
        self.count = count
        self.pool: ProcessPoolExecutor | None = None

    def submit(self, job: Job) -> Future[str | None]:
        if self.count == 1:
            future: Future[str | None] = Future()
            future.set_result(_run(job, quiet=False))
            return future
        threads = max(1, torch.get_num_threads() // self.count)
        spawn = multiprocessing.get_context("spawn")
        self.pool = self.pool or ProcessPoolExecutor(1, spawn, _start_worker, (self.index, threads))
        return self.pool.submit(_run, job, quiet=True)

    def outcome(self, future: Future[str | None]) -> str | None:
        if future.exception() is None:
            return future.result()
        self.close()
        return "Its process was ended, perhaps for lack of memory. Try fewer --jobs."

    def close(self) -> None:
        if self.pool:
            self.pool.shutdown(wait=False, cancel_futures=True)
        self.pool = None


def _start_worker(index: int, threads: int) -> None:
    torch.set_num_threads(threads)
    if torch.cuda.is_available():
        torch.cuda.set_device(index % torch.cuda.device_count())
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A killed study must leave no worker training, and holding a run that the next attempt needs."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(job: Job, *, quiet: bool) -> str | None:
    """The log has the command, any traceback and, if `quiet`, the output."""
    job.log.parent.mkdir(exist_ok=True)
    with job.log.open("a", buffering=1, encoding="utf-8", errors="backslashreplace") as log:
        print(f"$ {as_command(job.config, job.settings)}", file=log)
        try:
            if quiet:
                with redirect_stdout(log), redirect_stderr(log):
                    run_config(job.config, job.settings)
            else:
                run_config(job.config, job.settings)
        except Exception as error:
            traceback.print_exc(file=log)
            *_, root = causes(error)
            return short_message(error) or f"{type(root).__name__}: {str(root)[:300]} (see {job.log})"
        finally:
            shutil.rmtree(job.folder / INSTALLED, ignore_errors=True)
            # Engines and handlers refer to each other, and would keep a finished network on the GPU.
            gc.collect()
    return None
