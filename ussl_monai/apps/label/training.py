"""Rounds of training, one at a time, with their state as MONAI Label's clients expect it."""

import json
import logging
import os
import pickle
import re
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Mapping
from functools import partial
from typing import Any

from ussl_monai.apps.label.cohort import missing_labels, require_enough, split_labels, write_manifest
from ussl_monai.apps.label.gate import Gate
from ussl_monai.apps.label.project import Project
from ussl_monai.apps.label.retrain import Round
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest_file
from ussl_monai.io.errors import short_message

KEPT_LINES = 20

logger = logging.getLogger(__name__)


def plan_round(project: Project, asked: dict[str, Any]) -> tuple[Round, Gate]:
    """Refuses what is known to fail. `asked` are settings for this round alone."""
    splits = split_labels(project, partial(require_enough, project))
    folder = project.bundle / "runs" / "label"
    write_manifest(project, splits, folder / "manifest.csv")
    live = project.model.file if project.model.file.exists() else None
    knows_more = bool(live) and missing_labels(project, splits) != 0
    settings: dict[str, Any] = {"recipe": "fast"} if project.device == "cpu" else {}
    if knows_more or (live and not live.with_name("pretrained.pt").exists()):
        settings["init"] = "model"
    settings |= project.settings | asked
    settings |= {"dataset_dir": project.studies.root, "manifest": folder / "manifest.csv"}
    job = Round(project.bundle, folder, settings | {"device": project.device}, live)
    # The last candidate is still in its own run's folder.
    for file in (job.result, job.candidate):
        file.unlink(missing_ok=True)
    return job, Gate(project.model.file, digest_file(live) if live else None, project.kind.scores, knows_more)


class Training:
    """MONAI Label's own task runner can lose a child's last lines, and hands it whatever a client sent.

    Attributes:
        tasks: Each round's `status`, the last lines of its output as `details`, and at its end a `result`.
        stats: What the plugin's progress and accuracy bars show.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.tasks: list[dict[str, Any]] = []
        self.stats: dict[str, Any] = {}
        self._thread: threading.Thread | None = None

    @property
    def running(self) -> bool:
        return bool(self.tasks) and self.tasks[-1]["status"] == "RUNNING"

    def start(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """A request sets `max_epochs` and nothing else, since a config's values can be code."""
        if self.running:
            raise InputError("Training is running already. Wait for it, or stop it.")
        epochs = str(request.get("max_epochs") or 0)
        if not epochs.isdecimal():
            raise InputError(f"max_epochs is '{epochs}', and must be a whole number. 0 takes the recipe's.")
        job, gate = plan_round(self.project, {"epochs": int(epochs)} if int(epochs) else {})
        offline = {} if job.settings.get("init") == "imagenet" else {"HF_HUB_OFFLINE": "1"}
        self._stopped = False
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-m", Round.__module__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C is for the server, which stops its child.
            env=os.environ | offline | {"TQDM_DISABLE": "1"},
        )
        task = {"id": uuid.uuid4().hex, "status": "RUNNING", "start_ts": _now(), "details": ["Started."]}
        self.tasks.append(task)
        self.stats = self.stats | {"epoch": 0, "total_epochs": 1}
        self._thread = threading.Thread(target=self._follow, args=(task, job, gate))
        self._thread.start()
        return task

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def stop(self) -> dict[str, Any] | None:
        """The next round with the same labels continues from the last saved epoch."""
        if not self.running:
            return None
        self._stopped = True
        self._process.kill()
        self.wait()
        return self.tasks[-1]

    def _follow(self, task: dict[str, Any], job: Round, gate: Gate) -> None:
        try:
            self._relay(task, job)
            status, message = self._conclude(task, job, gate)
        except Exception as error:  # Or the round would seem to run for ever.
            status, message = "ERROR", short_message(error) or f"Error: {error!r}"
        logger.info("%s", message)
        task.update(status=status, result=message, details=[*task["details"], message], end_ts=_now())

    def _relay(self, task: dict[str, Any], job: Round) -> None:
        with self._process as process:
            assert process.stdin and process.stdout
            with process.stdin:
                pickle.dump(job, process.stdin)
            for raw in process.stdout:
                line = raw.decode(errors="replace").rstrip()
                if line == f"Installed {job.candidate}":  # Only as a candidate.
                    continue
                logger.info("  %s", line)
                task["details"] = [*task["details"], line][-KEPT_LINES:]
                if epochs := re.fullmatch(r"Epoch (\d+) of (\d+)", line):
                    self.stats = self.stats | {"epoch": int(epochs[1]), "total_epochs": int(epochs[2])}

    def _conclude(self, task: dict[str, Any], job: Round, gate: Gate) -> tuple[str, str]:
        if self._stopped:
            return "STOPPED", "Training was stopped, and the model is unchanged."
        if not job.result.exists():
            return (
                "ERROR",
                f"Error: training ended with status {self._process.returncode}, perhaps out of memory.",
            )
        result = json.loads(job.result.read_text(encoding="utf-8"))
        if "error" in result:
            message = " ".join(result["error"].split())
            if "ImageNet weights" in message:
                message += " Here that is --train init=FILE; only --train init=imagenet allows the download."
            return "ERROR", message
        task["live"], message = gate.decide(job.candidate, result)
        task["scores"] = {name: result[name][gate.scores[0]] for name in ("new", "old") if name in result}
        self.stats = self.stats | {"best_metric": task["scores"].get("new" if task["live"] else "old") or 0}
        return "DONE", message


def _now() -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S")
