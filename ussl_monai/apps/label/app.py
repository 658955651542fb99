"""The MONAI Label app."""

import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from monailabel.interfaces.app import MONAILabelApp
from monailabel.interfaces.tasks.infer_v2 import InferTask, InferType
from monailabel.interfaces.tasks.strategy import Strategy
from monailabel.interfaces.tasks.train import TrainTask

from ussl_monai import __version__
from ussl_monai.apps.label.datastore import StudiesDatastore
from ussl_monai.apps.label.exchange import propose, recall
from ussl_monai.apps.label.project import Project
from ussl_monai.apps.label.sampling import STRATEGIES, Sampler
from ussl_monai.apps.label.training import Training
from ussl_monai.data import Case
from ussl_monai.io import InputError

SAVED = "saved_label"
_EXTENSIONS = (".nii.gz", ".nii", ".nrrd")


class Segments(InferTask):
    """What the plugin lists as a segmentation model. It fills its segments in the order of `labels`."""

    def __init__(
        self, project: Project, description: str, write: Callable[[Project, Case, Path], dict[str, Any]]
    ) -> None:
        names = {name: value for value, name in enumerate(project.kind.segments, 1)}
        super().__init__(InferType.SEGMENTATION, names, 3, description)
        self.project = project
        self.write = write

    def is_valid(self) -> bool:
        """The plugin runs the first model on each new clip, which would fail while there is none."""
        labelled = self.write is recall and any(map(self.project.is_labelled, self.project.studies.cases))
        return labelled or self.project.model.file.exists()

    def __call__(self, request: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        extension = request.get("result_extension") or _EXTENSIONS[0]
        if extension not in _EXTENSIONS:
            raise InputError(f"result_extension is '{extension}'. Choose {' or '.join(_EXTENSIONS)}.")
        output = Path(tempfile.gettempdir()) / f"{uuid.uuid4().hex}{extension}"
        facts = self.write(self.project, self.project.studies.get(request["image"]), output)
        return str(output), facts | {"label_names": self.labels}


class Retrain(TrainTask):
    def __init__(self, training: Training) -> None:
        super().__init__("Runs train.json on all labels. The model goes live if it validates no worse.")
        self.training = training

    def config(self) -> dict[str, Any]:
        return {"max_epochs": 0}

    def stats(self) -> dict[str, Any]:
        return self.training.stats

    def __call__(self, request: dict[str, Any], datastore: object) -> dict[str, Any]:
        return self.training.start(request)


class NextClip(Strategy):
    def __init__(self, sampler: Sampler, name: str) -> None:
        super().__init__(STRATEGIES[name])
        self.sampler = sampler
        self.name = name

    def __call__(self, request: dict[str, Any], datastore: object) -> dict[str, Any]:
        return self.sampler.choose(self.name)


class LabelApp(MONAILabelApp):
    def __init__(self, project: Project) -> None:
        self.project = project
        self.sampler = Sampler(project)
        self.training = Training(project)
        about = "Research only. Not a medical device."
        folders = str(project.bundle), str(project.studies.root)
        super().__init__(*folders, {}, project.name, about, __version__, project.kind.segments)

    def init_datastore(self) -> StudiesDatastore:
        return StudiesDatastore(self.project)

    def init_infers(self) -> dict[str, InferTask]:
        return {
            self.project.name: Segments(self.project, "The model's proposal.", propose),
            SAVED: Segments(self.project, "The label that was saved, with no guesses.", recall),
        }

    def init_trainers(self) -> dict[str, TrainTask]:
        return {self.project.name: Retrain(self.training)}

    def init_strategies(self) -> dict[str, Strategy]:
        return {name: NextClip(self.sampler, name) for name in STRATEGIES}

    def info(self) -> dict[str, Any]:
        """The name is the only text of ours that the plugin shows after training, so it has the outcome."""
        outcome = self.training.tasks[-1].get("result") if self.training.tasks else None
        return super().info() | {"name": ": ".join(filter(None, [self.name, outcome]))}

    def infer(self, request: dict[str, Any], datastore: object = None) -> dict[str, Any]:
        """MONAI Label's own would read any path, and store a guess as a label if asked to."""
        if (task := self._infers.get(str(request["model"]))) is None:
            raise InputError(f"There is no model '{request['model']}'. Choose {' or '.join(self._infers)}.")
        file, params = task(request)
        return {"file": file, "params": params}

    def on_save_label(self, image_id: str, label_id: str) -> dict[str, str]:
        return {"message": self.datastore().message}

    def sessions(self) -> NoReturn:
        raise InputError("This server takes no uploads. Put the clip in the studies folder.")
