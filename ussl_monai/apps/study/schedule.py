"""What a study will run, for the terminal."""

from collections import Counter

from ussl_monai.apps.study.design import Study
from ussl_monai.apps.study.layout import Job
from ussl_monai.apps.study.plan import STAGES


def describe(study: Study) -> str:
    plan, cohort, jobs = study.plan, study.cohorts[0], study.jobs
    people = cohort.people
    lines = [plan.title, f"Task: {cohort.task.name}, scored on {plan.split}", f"Data: {cohort.root}"]
    for fold, copy in enumerate(study.copies, 1):
        sizes = (
            f"{len({people[case.image] for case in copy.splits.of(split, labelled=True)})} {split}"
            for split in ("train", "val", "test")
        )
        lines.append(f"  {f'Fold {fold}, l' if plan.folds > 1 else 'L'}abelled patients: {', '.join(sizes)}")
    if plan.folds > 1 and (plan.own_bundle or "split" in cohort.table.columns):
        lines.append("  Folds test every labelled patient, whatever the manifest's or the bundle's split.")
    lines += [f"Outside: {other.root}" for other in study.cohorts[1:]]

    users = Counter(cell.pretrain for cell in study.cells if cell.pretrain)
    numbers = {job: f"P{number}" for number, job in enumerate(users, 1)}
    lines.append("\nPretrainings")
    for job, count in users.items():
        shared = f", shared by {count} cells" * (count > 1)
        lines.append(f"  {_state(job):<7}{numbers[job]:<5}{jobs[job].partition(': ')[2]}{shared}")
    lines.append("\nCells")
    for cell in study.cells:
        start = numbers[cell.pretrain] if cell.pretrain else "-"
        lines.append(f"  {_state(*cell.jobs):<7}{start:<5}{study.names.full(cell.arm)}; {study.repeat(cell)}")

    left = Counter(job.stage for job in jobs if not job.done)
    detail = f" ({', '.join(f'{left[stage]} {stage}' for stage in STAGES)})" * bool(left)
    lines.append(f"\n{left.total()} runs to do{detail}, {len(jobs) - left.total()} done, in {study.output}")
    if left and any(resolved["train"]["recipe"] == "paper" for resolved in study.arms.values()):
        lines.append("The paper recipe takes hours a run on a CPU. For minutes, add --set recipe=fast.")
    return "\n".join(lines)


def _state(*jobs: Job) -> str:
    return "done" if all(job.done for job in jobs) else "to do"
