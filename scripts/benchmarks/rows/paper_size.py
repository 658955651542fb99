"""The paper-size TransUNet's MAE, fine-tuning and inference, against plain PyTorch and the cores' peak.

It takes one size: the paper's batches, unless only the small size is asked for.
"""

from collections.abc import Iterator, Mapping
from functools import partial

from benchmarks.bone import FRAMES, segment, train_steps, write_sweep
from benchmarks.harness import OURS, Comparison, Measure, Setup, program
from benchmarks.matrix_peak import PRODUCTS
from benchmarks.plain_transunet import count_flops
from benchmarks.table import ratio

PLAIN, MIXED = "Plain PyTorch", "The same with mixed precision"
BATCHES = {"small": 2, "large": 16}
INFERENCE_BATCH = 8


def comparisons(setup: Setup) -> Iterator[Comparison]:
    on_cpu, batch = setup.device == "cpu", BATCHES[setup.sizes[-1]]
    target = "70% of the peak; 1x" if on_cpu else "2x plain PyTorch"
    # The second step is the first with the optimiser's state in memory, and still grows the heap.
    warm_up, steps = (2, 1) if on_cpu else (10, 50)

    def compare(name: str, work: str, ours: partial[Measure], batch: int, steps: int) -> Comparison:
        first = 1 if work == "inference" else warm_up
        options = {"batch_size": batch, "warm_up": first, "steps": steps, "device": setup.device}
        plain = partial(program, "plain_transunet", work, **options)
        flops = batch * steps * count_flops(work)
        # The peaks take their turn in each round, since a shared machine's speed drifts.
        peaks = {f"At {name}'s peak": partial(program, "matrix_peak", name, flops=flops) for name in PRODUCTS}
        contenders = {OURS: ours} | (peaks if on_cpu else {MIXED: partial(plain, "--amp")}) | {PLAIN: plain}
        verdict = partial(_of_peak, flops) if on_cpu else _of_each
        return Comparison(
            f"{name}, batches of {batch}", target, contenders, 1, batch * steps, "images", verdict
        )

    for name, stage in {"MAE": "pretrain", "Fine-tuning": "train"}.items():
        ours = partial(train_steps, setup, stage, "paper", batch=batch, warm_up=warm_up, steps=steps)
        yield compare(name, stage, ours, batch, steps)
    size = "small" if on_cpu else "large"
    ours = partial(segment, setup, "paper", write_sweep(setup, size))
    yield compare("Inference", "inference", ours, INFERENCE_BATCH, FRAMES[size] // INFERENCE_BATCH)


def _of_peak(flops: float, measures: Mapping[str, Measure]) -> str:
    ours, *peaks, plain = measures.values()
    shares = (
        f"{peak.seconds / ours.seconds:.0%} of {name}'s" for name, peak in zip(PRODUCTS, peaks, strict=True)
    )
    return (
        f"{flops / ours.seconds / 1e9:.0f} GFLOP/s: {', '.join(shares)}; {ratio({OURS: ours, PLAIN: plain})}"
    )


def _of_each(measures: Mapping[str, Measure]) -> str:
    return "; ".join(
        f"{name}: {ratio({OURS: measures[OURS], name: measures[name]})}" for name in (PLAIN, MIXED)
    )
