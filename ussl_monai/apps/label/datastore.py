"""The studies and their labels, as MONAI Label's datastore."""

from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any, NoReturn

from monailabel.interfaces.datastore import Datastore

from ussl_monai.apps.label.exchange import submit
from ussl_monai.apps.label.project import Project
from ussl_monai.io import InputError

FINAL = "final"


class StudiesDatastore(Datastore):
    """A label's ID is its clip's. `message` is about the last one saved."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.studies = project.studies
        self.message = ""

    def name(self) -> str:
        return self.studies.root.name

    def description(self) -> str:
        return f"Clips for {self.project.name}"

    def refresh(self) -> None:
        self.studies.scan()

    def list_images(self) -> list[str]:
        return list(self.studies.served)

    def get_labeled_images(self, label_tag: object = None, labels: object = None) -> list[str]:
        return [name for name, case in self.studies.served.items() if self.project.is_labelled(case)]

    def get_unlabeled_images(self, label_tag: object = None, labels: object = None) -> list[str]:
        return [name for name, case in self.studies.served.items() if not self.project.is_labelled(case)]

    def get_image_uri(self, image_id: str) -> str:
        return str(self.studies.volume(self.studies.get(image_id)))

    def get_image(self, image_id: str, params: object = None) -> bytes:
        return Path(self.get_image_uri(image_id)).read_bytes()

    def get_image_info(self, image_id: str) -> dict[str, Any]:
        """The plugin keeps downloads by `name`, and chooses a reader by its ending."""
        return {"name": f"{PurePosixPath(image_id).stem}-{self.studies.get(image_id).digest[:8]}.nii.gz"}

    def update_image_info(self, image_id: str, info: dict[str, Any]) -> None:
        """MONAI Label notes here when it offered a clip, which the sampler knows already."""

    def get_labels_by_image_id(self, image_id: str) -> dict[str, str]:
        return {FINAL: image_id} if self.project.store.label(self.studies.get(image_id)) else {}

    def get_label_by_image_id(self, image_id: str, tag: str) -> str:
        return self.get_labels_by_image_id(image_id).get(tag, "")

    def get_label_uri(self, label_id: str, label_tag: str) -> str:
        case = self.studies.get(label_id)
        label = self.project.store.label(case)
        return str(self.project.store.folder(case) / label.mask) if label and label_tag == FINAL else ""

    def get_label(self, label_id: str, label_tag: str, params: object = None) -> bytes:
        return Path(self.get_label_uri(label_id, label_tag)).read_bytes()

    def get_label_info(self, label_id: str, label_tag: str) -> dict[str, Any]:
        label = self.project.store.label(self.studies.get(label_id))
        return asdict(label) if label and label_tag == FINAL else {}

    def save_label(
        self, image_id: str, label_filename: str, label_tag: str, label_info: dict[str, Any]
    ) -> str:
        if label_tag != FINAL:
            raise InputError(
                f"Labels are saved with the tag '{FINAL}', not '{label_tag}'. Leave the tag out."
            )
        self.message = submit(self.project, self.studies.get(image_id), Path(label_filename), label_info)
        return image_id

    def datalist(self) -> list[dict[str, Any]]:
        cases = map(self.project.store.labelled, self.studies.served.values())
        return [{"image": str(case.path), "label": case.label} for case in cases if case.label]

    def status(self) -> dict[str, Any]:
        done = len(self.get_labeled_images())
        return {"total": len(self.studies.served), "completed": done, "label_tags": {FINAL: done}}

    def json(self) -> dict[str, Any]:
        objects = {}
        for name, case in self.studies.served.items():
            label = self.project.store.label(case)
            labels = {FINAL: {"ext": ".nii.gz", "info": asdict(label)}} if label else {}
            objects[name] = {"image": {"ext": ".nii.gz", "info": {}}, "labels": labels}
        return {"name": self.name(), "description": self.description(), "objects": objects}

    def get_dataset_archive(self, limit_cases: int | None) -> NoReturn:
        raise InputError("This server makes no archives. Use ussl label with --export.")

    def _refuse(self, *arguments: object) -> NoReturn:
        raise InputError(
            "This server changes no studies and deletes no labels. Put new clips in the studies folder, "
            "and correct a label by submitting another."
        )

    add_image = remove_image = remove_label = update_label_info = set_name = set_description = _refuse
