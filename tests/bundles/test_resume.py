"""Runs that are killed, stopped, starved or pointed at the wrong folder, in real processes."""

import errno
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import torch
from ignite.engine import Events

from tests.bundles.running import (
    TINY,
    TINY_BONE,
    cli,
    command,
    curve,
    read_json,
    refusal,
    rows,
    run,
    weights,
    write_rows,
)
from ussl_monai.apps.bundles import copy_bundle

resource = pytest.importorskip("resource")

LUNG = TINY | {"init": "random", "recipe": "fast", "epochs": 4}
CASES = {
    "lung pretrain": ("lung_sliding", "pretrain", "phantom", LUNG | {"recipe": "paper"}),
    "lung train": ("lung_sliding", "train", "phantom", LUNG | {"recipes#fast#least_epoch_size": 32}),
    "bone pretrain": ("bone_segmentation", "pretrain", "wrists", TINY_BONE | {"epochs": 4, "method": "mae"}),
    "bone train": ("bone_segmentation", "train", "wrists", TINY_BONE | {"epochs": 4}),
}


class Mishap:
    """A handler that strikes in the epoch that the environment names, so that the config stays the same."""

    def attach(self, engine):
        engine.add_event_handler(Events.ITERATION_COMPLETED, self)

    def __call__(self, engine):
        kind, _, epoch = os.environ.get("MISHAP", "none 0").partition(" ")
        if engine.state.epoch != int(epoch):
            return
        if kind == "error":
            raise OSError(errno.EIO, "the storage went away")
        if kind == "nan":
            next(p for p in engine.network.parameters() if p.requires_grad).data.fill_(torch.nan)
        if kind == "full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
        if kind == "memory":
            torch.empty(2**50)
        if kind == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if kind == "wait":
            print("waiting", flush=True)
            time.sleep(120)


def next_second():
    """TensorBoard orders its files by the second. A user's next attempt never starts within the same one."""
    time.sleep(1 - time.time() % 1)


class Job:
    def __init__(self, request, folder, case):
        name, self.stage, data, settings = CASES[case]
        self.bundle = copy_bundle(name, folder / "bundle")
        config = self.bundle / f"configs/{self.stage}.json"
        handler = '{"_target_": "tests.bundles.test_resume.Mishap"}, '
        config.write_text(config.read_text().replace('"handlers": [', '"handlers": [' + handler, 1))
        self.out = folder / "out"
        self.model = self.out / ("model.pt" if self.stage == "train" else "pretrained.pt")
        self.settings = settings | {"dataset_dir": request.getfixturevalue(data), "output_dir": self.out}
        self.settings["cache_dir"] = request.getfixturevalue("shared_cache")

    def run(self, **changes):
        next_second()
        return run(self.bundle, self.stage, **self.settings | changes)

    def refusal(self, mishap="none 0", **changes):
        next_second()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MISHAP", mishap)
            return refusal(self.bundle, self.stage, **self.settings | changes)

    def start(self, mishap="none 0"):
        path = os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
        return subprocess.Popen(
            command(self.bundle, self.stage, **self.settings),
            env=os.environ | {"MISHAP": mishap, "PYTHONPATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def start_and_hold(self, epoch):
        process = self.start(f"wait {epoch}")
        assert "waiting\n" in iter(process.stdout.readline, ""), process.stderr.read()
        return process

    def result(self):
        record = read_json(self.out / "run.json")
        facts = [record.get(key) for key in ("samples_seen", "train_loss", "best_epoch", "val_loss")]
        installed = (self.bundle / "models" / self.model.name).read_bytes()
        return self.model.read_bytes() == installed, hash(installed), facts, curve(self.out, "train_loss")


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def unbroken(request, tmp_path_factory):
    results = {}

    def result(case):
        if case not in results:
            job = Job(request, tmp_path_factory.mktemp("unbroken"), case)
            job.run()
            results[case] = job.result()
        return results[case]

    return result


@pytest.mark.parametrize("case", CASES)
def test_a_resumed_run_equals_an_unbroken_one_bit_for_bit(request, tmp_path, unbroken, case, capsys):
    job = Job(request, tmp_path, case)
    assert "Epoch 1 of 4 is saved" in job.refusal("error 2")
    assert "Epoch 3 of 4 is saved" in job.refusal("error 4")
    job.run()
    assert "Resuming after epoch 3 of 4" in capsys.readouterr().out
    assert job.result() == unbroken(case)
    assert not (job.out / "state.pt").exists()


def test_epochs_within_the_interval_are_not_saved_and_run_again(request, tmp_path, unbroken):
    job = Job(request, tmp_path, "bone train")
    job.settings["state#interval_s"] = 3600
    assert "is saved" not in job.refusal("error 3")
    assert not (job.out / "state.pt").exists()
    job.run()
    assert job.result() == unbroken("bone train")


def test_sigkill_during_a_checkpoint_write_loses_one_epoch_at_most(request, tmp_path, unbroken):
    job = Job(request, tmp_path, "lung train")
    process = job.start()
    while process.poll() is None:
        if (job.out / "state.pt").exists() and any(job.out.glob(".*.pt")):
            # Frozen first, to be sure that the kill meets the write.
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            if any(job.out.glob(".*.pt")):
                break
            process.send_signal(signal.SIGCONT)
        time.sleep(0.002)
    process.kill()
    assert process.wait() == -signal.SIGKILL, process.stderr.read()
    assert weights(job.out / "state.pt")["parts"]["best"]["weights"]
    job.run()
    assert job.result() == unbroken("lung train")
    assert not any(job.out.glob(".*.pt"))


def test_a_second_process_is_refused_until_the_first_is_killed(request, tmp_path, unbroken):
    job = Job(request, tmp_path, "bone train")
    process = job.start_and_hold(3)
    try:
        assert "in use by another process" in job.refusal()
    finally:
        process.kill()
        process.wait()
    job.run()
    assert job.result() == unbroken("bone train")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_says_how_to_continue(request, tmp_path, number):
    process = Job(request, tmp_path, "bone pretrain").start_and_hold(2)
    process.send_signal(number)
    message = process.communicate()[1]
    assert process.returncode == 128 + number
    assert "Traceback" not in message
    assert message.splitlines()[-1].startswith("Stopped. Epoch 1 of 4 is saved")
    assert message.endswith("Run the same command to continue.\n")


def test_a_full_disk_costs_neither_the_state_nor_the_installed_model(request, tmp_path, unbroken):
    job = Job(request, tmp_path, "lung train")
    earlier = (job.run(epochs=1, output_dir=tmp_path / "earlier") / "model.pt").read_bytes()
    process = job.start("full 3")
    message = process.communicate()[1]
    assert process.returncode == 1 and "Traceback" not in message
    assert f"Cannot write {job.out / 'state.pt'}" in message and "Epoch 2 of 4 is saved" in message
    assert (job.bundle / "models/model.pt").read_bytes() == earlier
    job.run()
    assert job.result() == unbroken("lung train")


def test_a_folder_of_other_settings_data_or_stage_is_refused_untouched(request, tmp_path, phantom):
    job = Job(request, tmp_path, "lung train")
    job.refusal("error 2")
    before = {file: file.read_bytes() for file in job.out.glob("*.*")}
    fewer = write_rows(tmp_path / "fewer.csv", rows(phantom / "manifest.csv")[4:])
    assert "--epochs was 4, not 5" in job.refusal(epochs=5)
    assert "its data differed" in job.refusal(manifest=fewer)
    assert "overrides differed" in job.refusal(**{"extraction#keep": 0.25})
    assert "it is a train run" in refusal(job.bundle, "pretrain", dataset_dir=phantom, output_dir=job.out)
    assert {file: file.read_bytes() for file in job.out.glob("*.*")} == before


def test_a_run_goes_on_from_a_copy_of_its_data_and_with_checkpointing(request, tmp_path, phantom, unbroken):
    job = Job(request, tmp_path, "lung train")
    job.refusal("error 3")
    job.run(dataset_dir=shutil.copytree(phantom, tmp_path / "scratch"), activation_checkpointing="true")
    assert job.result() == unbroken("lung train")


def test_labelling_does_not_restart_pretraining_and_a_restart_is_explained(request, tmp_path, capsys):
    job = Job(request, tmp_path, "lung pretrain")
    del job.settings["output_dir"]
    job.refusal("error 2")
    (stopped,) = job.bundle.glob("runs/*")
    job.refusal("error 1", seed=1)
    assert f"not the unfinished one in {stopped}: --seed was 0, not 1" in capsys.readouterr().out
    listed = rows(job.settings["dataset_dir"] / "manifest.csv")
    labelled = write_rows(
        tmp_path / "all.csv", [row | {"label": row["label"] or "present"} for row in listed]
    )
    job.refusal("error 3", manifest=labelled)
    assert "Resuming after epoch 1 of 4" in capsys.readouterr().out


def test_two_processes_continue_the_run_of_one(request, tmp_path):
    job = Job(request, tmp_path, "bone train")
    job.refusal("error 4")
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "CUDA_VISIBLE_DEVICES": ""}
    result = cli(job.bundle, job.stage, processes=2, env=env, **job.settings)
    assert "Resuming after epoch 3 of 4" in result.stdout and result.returncode == 0, result.stderr


def test_a_finished_run_is_installed_again_and_not_trained_again(request, tmp_path):
    job = Job(request, tmp_path, "bone train")
    job.run()
    first = job.result()
    job.run(seed=1, output_dir=tmp_path / "other")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MISHAP", "error 1")
        job.run()
    assert job.result() == first
    assert "it is a train run" in refusal(
        job.bundle, "inference", dataset_dir=job.settings["dataset_dir"], output_dir=job.out
    )


def test_nan_stops_the_run_and_keeps_the_last_good_weights(request, tmp_path):
    job = Job(request, tmp_path, "lung pretrain")
    assert "The weights after epoch 2 are kept" in job.refusal("nan 3")
    kept = weights(job.out / "last_good.pt")
    assert all(values.isfinite().all() for values in kept.values())
    saved = weights(job.out / "state.pt")["parts"]["network"]
    assert all(torch.equal(values, saved[name]) for name, values in kept.items())
    again = job.run(init=job.out / "last_good.pt", epochs=1, output_dir=tmp_path / "again")
    assert read_json(again / "run.json")["starting_weights"].endswith("last_good.pt")


def test_running_out_of_memory_names_checkpointing(request, tmp_path):
    assert "--activation_checkpointing true" in Job(request, tmp_path, "lung pretrain").refusal("memory 1")


def test_after_a_kill_in_the_first_step_the_next_attempt_names_checkpointing(request, tmp_path, capsys):
    job = Job(request, tmp_path, "bone pretrain")
    assert job.start("kill 1").wait() == -signal.SIGKILL
    job.run()
    assert "--activation_checkpointing true" in capsys.readouterr().out
