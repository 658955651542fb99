"""What sets each arm apart from the others, in words."""

from collections.abc import Mapping
from pathlib import Path

from ussl_monai.apps.study.arms import NO_PRETRAINING, Arm
from ussl_monai.apps.study.checks import Resolved
from ussl_monai.apps.study.configs import Configs
from ussl_monai.apps.study.plan import STAGES

_WORDS = {
    "method": {
        **{"none": "No pretraining", "barlow_twins": "Barlow Twins", "simclr": "SimCLR"},
        **{"vicreg": "VICReg", "mae": "MAE", "simmim": "SimMIM"},
    },
    "init": {"imagenet": "ImageNet start", "random": "random start"},
    "mode": {"linear": "linear", "finetune": "fine-tuned"},
    "augmentation": {"byol": "BYOL augmentation", "mmode": "M-mode augmentation"},
    "use_unlabelled": {"True": "with unlabelled data", "False": "without unlabelled data"},
    "reconstruction_loss": {"mse": "MSE loss", "rmse_mae": "RMSE+MAE loss"},
    "embedding": {"vit": "ViT embedding", "resnet": "ResNet embedding"},
}


class Names:
    """Each arm's facets: its method, start and label fraction, and every setting that varies.

    A facet is named as a plan would, with its stage only where several stages have the setting.
    """

    def __init__(self, arms: Mapping[Arm, Resolved], configs: Configs) -> None:
        self.facets: dict[Arm, dict[str, object]] = {
            arm: {"method": (arm.pretrain or {}).get("method", NO_PRETRAINING), "init": arm.init}
            for arm in arms
        }
        self.of_pretraining = ["method"]
        for stage in STAGES:
            having = [arm for arm in arms if stage in arm.stages]
            keys = [key for arm in having for key in arm.stages[stage]]
            for key in dict.fromkeys([*keys, *["label_fraction"] * (stage == "train")]):
                values = {arm: arm.stages[stage].get(key, arms[arm][stage].get(key)) for arm in having}
                if key == "label_fraction" or (key != "method" and len(set(map(repr, values.values()))) > 1):
                    name = key if len(configs.route(key)[1]) == 1 else f"{stage}.{key}"
                    self.of_pretraining += [name] * (stage == "pretrain")
                    for arm, value in values.items():
                        self.facets[arm] |= {} if value is None else {name: value}
        for arm, own in self.facets.items():
            own |= {"name": arm.name} if arm.name else {}
        self.all = list(dict.fromkeys(name for own in self.facets.values() for name in own))

    def word(self, arm: Arm, facet: str) -> str | None:
        if (value := self.facets[arm].get(facet)) is None:
            return None
        if facet == "label_fraction":
            return f"{100 * float(str(value)):g}% of labels"
        if facet == "init" and value not in _WORDS["init"]:
            return f"start {'/'.join(Path(arm.init).parts[-3:])}"
        plain = str(value) if facet in ("name", "method") else f"{facet} {value}"
        return _WORDS.get(facet, {}).get(str(value), plain)

    def pretraining(self, arm: Arm) -> str:
        words = ", ".join(filter(None, (self.word(arm, facet) for facet in self.of_pretraining)))
        return f"{name} ({words})" if (name := self.word(arm, "name")) else words

    def conditions(self, arm: Arm, *, fraction: bool = True) -> str:
        """What an arm shares with its baseline."""
        left_out = {"name", "label_fraction", *self.of_pretraining}
        facets = [*(name for name in self.all if name not in left_out), *["label_fraction"] * fraction]
        return ", ".join(filter(None, (self.word(arm, facet) for facet in facets)))

    def full(self, arm: Arm, *, fraction: bool = True) -> str:
        return f"{self.pretraining(arm)}; {self.conditions(arm, fraction=fraction)}"
