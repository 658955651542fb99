"""A bundle and a folder of studies, opened for labelling."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fire.parser import DefaultParseValue
from monai.bundle import ConfigParser

from ussl_monai.apps.label.bone import Bone
from ussl_monai.apps.label.lung import Lung
from ussl_monai.apps.label.model import LiveModel, open_config
from ussl_monai.apps.label.store import Store
from ussl_monai.apps.label.studies import Studies
from ussl_monai.data import Assignment, Case, Task
from ussl_monai.data.cases import HOW_TO_STATE_PATIENTS
from ussl_monai.engines.device import best_device, usable
from ussl_monai.io import InputError
from ussl_monai.networks import StoredModel

_TASK_KEYS = {"lung_sliding": "asked_task", "bone_segmentation": "task"}
_RESERVED = {"dataset_dir", "manifest", "patient_from", "device", "bundle_root", "output_dir", "weights"}
_RESERVED |= {"empty_is_background", "models_dir", "site_dir"}


def parse_settings(pairs: Sequence[str]) -> dict[str, Any]:
    """Values are read as on MONAI's command line."""
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--train is '{pair}'. Write it as NAME=VALUE, such as epochs=10.")
        if name in _RESERVED:
            raise InputError(f"--train cannot set {name}, which the server decides. Leave it out.")
        settings[name] = DefaultParseValue(value)
    return settings


class Project:
    """The task is the live model's or, before there is one, train.json's. `settings` are for train.json."""

    def __init__(
        self,
        bundle: Path,
        studies: Path,
        manifest: Path | None = None,
        patient_from: str | None = None,
        device: str | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.bundle, studies = bundle.expanduser().resolve(), studies.expanduser().resolve()
        if not (config := self.bundle / "configs" / "inference.json").is_file():
            raise InputError(f"{bundle} is not a bundle. Make one with ussl init.")
        if self.bundle.is_relative_to(studies):
            raise InputError(
                f"{bundle} is inside the studies folder, which must stay untouched. Move it out."
            )
        self.device = device or str(best_device())
        if not usable(self.device):
            raise InputError(f"--device is '{device}', and must be one that this machine has, such as cpu.")
        self.name: str = ConfigParser.load_config_file(config)["model"]["bundle"]
        self.site = self.bundle / "site"
        self.settings = dict(settings or {})

        key, weights = _TASK_KEYS[self.name], self.bundle / "models" / "model.pt"
        live = StoredModel.open(weights, self.name, trained=True).card.task if weights.exists() else None
        parser = open_config(
            self.bundle, "train", self.settings | ({f"{key}#remembered": live} if live else {})
        )
        task, self.cache_dir = parser.get_parsed_content(key), Path(parser.get_parsed_content("cache_dir"))
        column = task.column if isinstance(task, Task) else None
        self.studies = Studies(studies, manifest, patient_from, self.cache_dir, column)
        if isinstance(task, Task) and task.negative is None:
            task = task.completed(self.studies.cases)
        if live and task != live:
            raise InputError(
                f"{weights} has learnt another task: {live.name}. Make a new bundle with ussl init."
            )
        self.settings[key] = task
        self.kind = Lung(task) if isinstance(task, Task) else Bone(task)
        self.model = LiveModel(self.bundle, task, self.device)
        self.store = Store(self.site / "labels", self.kind.classes)

    def cases(self) -> list[Case]:
        """Each case with its patient and split, where they are known, and with the manifest's label only."""
        return list(Assignment(self.site).for_evaluation(self.studies.cases).cases)

    def test_clips(self) -> set[str]:
        return {case.content for case in self.cases() if case.split == "test"}

    def is_labelled(self, case: Case) -> bool:
        return bool(case.label or self.store.label(case))

    def warnings(self) -> list[str]:
        cases = self.cases()
        here = {case.content for case in cases}
        absent = [h.image for content, h in self.store.histories.items() if h.labels and content not in here]
        unknown = [case.image for case in cases if case.digest and not case.patient]
        notes = {
            f"{self.studies.left_out} files are not served: they cannot be read, or lie or link outside the "
            "studies folder. ussl inspect lists the unreadable ones.": self.studies.left_out,
            f"{len(absent)} labelled clips, such as {min(absent, default='')}, are not in this folder. "
            "Their labels are kept, and count again when they are back.": absent,
            f"The patient of {len(unknown)} clips is unknown, and training on them will be refused. "
            f"{HOW_TO_STATE_PATIENTS}": unknown,
        }
        return [note for note, applies in notes.items() if applies]
