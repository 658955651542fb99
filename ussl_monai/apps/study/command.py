"""A study from start to finish."""

import shutil
import tempfile
from pathlib import Path

from filelock import FileLock, Timeout

from ussl_monai.apps.bundles import claim_folder, require_empty
from ussl_monai.apps.study.design import design
from ussl_monai.apps.study.execute import execute
from ussl_monai.apps.study.plan import Plan
from ussl_monai.apps.study.report import write_report
from ussl_monai.apps.study.schedule import describe
from ussl_monai.io import InputError

_MARKER = ".ussl-study"


def run_study(plan: Plan, output: Path, *, jobs: int = 1, dry_run: bool = False) -> None:
    output = output.expanduser().resolve()
    if not (begun := (output / _MARKER).exists()):
        require_empty(output)
    # A refused plan or a dry run leaves no folder behind.
    with tempfile.TemporaryDirectory() as scratch:
        study = design(plan, output, output / "cache" if begun else Path(scratch), download=not dry_run)
        print(describe(study), flush=True)
        if dry_run:
            return
        claim_folder(output, _MARKER)
        shutil.copytree(scratch, output / "cache", dirs_exist_ok=True)
    try:
        lock = FileLock(output / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another study is running in {output}. Wait, or give another --output.") from None
    with lock:
        for copy in study.copies:
            copy.make(plan.bundle)
        failures = execute(study.jobs, jobs)
        print(f"\n{write_report(study, failures)}\n\nReport: {output / 'report.html'}")
    if failed := sum(any(job in failures for job in cell.jobs) for cell in study.cells):
        raise InputError(f"{failed} of {len(study.cells)} cells failed. The same command tries them again.")
