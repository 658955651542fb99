"""`ussl export`: a trained model as ONNX."""

import json
import logging
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import onnxruntime
import torch
from torch import nn

from ussl_monai.apps.sharing import outgoing
from ussl_monai.apps.sharing.configs import installed_files
from ussl_monai.apps.sharing.description import output_channels, task_of
from ussl_monai.apps.sharing.disclosure import disclose_card
from ussl_monai.apps.sharing.layout import MODEL
from ussl_monai.apps.sharing.screening import strings
from ussl_monai.apps.sharing.self_test import is_rounding, preprocess, simulate_input
from ussl_monai.data import MaskTask, Task
from ussl_monai.engines.inferer import average_mirrored
from ussl_monai.io import InputError
from ussl_monai.io.atomic import replacing
from ussl_monai.networks import ModelCard

_USE = {
    "lung_sliding": "Give each segment's brightest M-mode, as the preprocessing cuts it. "
    "A clip is positive if any segment's probability reaches the threshold.",
    "bone_segmentation": "If pad is true, pad the frame with 0 at the right and bottom to the input's "
    "proportions. Resize it with Pillow's bilinear filter. Resize the logits back bilinearly and cut off the "
    "padding. One channel is foreground where its sigmoid exceeds the threshold. "
    "Of several, the largest wins.",
}


class _Predictor(nn.Module):
    """The mirror average is in the graph, since the threshold was fitted behind it."""

    def __init__(self, network: nn.Module, mirror: bool) -> None:
        super().__init__()
        self.network = network
        self.mirror = mirror

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits = average_mirrored(self.network, image) if self.mirror else self.network(image)
        return logits, logits.sigmoid() if logits.shape[1] == 1 else logits.softmax(dim=1)


def export_onnx(folder: Path, output: Path, *, least: int) -> str:
    """Returns what to tell the user. No file is written unless it agrees with the bundle's own inference."""
    outgoing.require_new(output)
    model, config = outgoing.open_model(folder, MODEL), outgoing.open_config(folder, "inference")
    outgoing.require_own_preprocessing(config, model)
    network, inferer = config.get_parsed_content("network"), config.get_parsed_content("inferer")
    mirror, card = getattr(inferer, "mirror", False), disclose_card(model.card, least)
    about = _describe(card, float(network.threshold), mirror) | {"weights_sha256": model.digest}
    screen = outgoing.site_screen(folder, installed_files(card.bundle))
    screen.check(model.file.with_suffix(".json"), strings(about), "Train without it")

    clip = simulate_input(card)
    first = preprocess(clip.frames, clip.fps, config.get_parsed_content("preprocessing"))[:1]
    images = torch.cat([first, first.flip(-2), 255 - first])
    graph = _convert(_Predictor(network, mirror).eval(), images[:2])
    onnx.helper.set_model_props(
        graph, {k: v if isinstance(v, str) else json.dumps(v) for k, v in about.items()}
    )
    content = graph.SerializeToString()

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    with torch.no_grad():
        expected = inferer(images, network).numpy()
    gap = max(
        np.abs(session.run(["logits"], {"image": images[:n].numpy()})[0] - expected[:n]).max() for n in (1, 3)
    )
    if not is_rounding(gap, expected):
        raise InputError(
            f"ONNX's logits differ from the bundle's by up to {gap:.3g}, so nothing was written. "
            "Undo any change to the inferer or network in inference.json."
        )
    with replacing(output, durable=True) as scratch:
        scratch.write_bytes(content)
    return (
        f"Wrote {output}, which takes images of (batch, 1, {', '.join(map(str, card.input_size))}).\n"
        f"In batches of 1 and 3, its logits differ from PyTorch's by at most {gap:.1g}."
    )


def _describe(card: ModelCard, threshold: float, mirror: bool) -> dict[str, Any]:
    task = cast(Task | MaskTask, card.task)
    channels = output_channels(task)
    return {
        "task": task_of(card),
        "intended_use": "Research only. Not a medical device.",
        "input": "float32 grey levels of 0 to 255. The graph normalises them.",
        "input_size": card.input_size,
        "preprocessing": card.preprocessing,
        "usage": _USE[card.bundle],
        "mirror_in_graph": mirror,
        "channels": channels,
        "labels": asdict(task),
        "threshold": threshold if len(channels) == 1 else None,
        "operating_points": card.validation.get("operating_points", []),
        "package_version": card.package_version,
    }


def _convert(predictor: nn.Module, example: torch.Tensor) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            predictor.to(memory_format=torch.contiguous_format),
            (example,),
            input_names=["image"],
            output_names=["logits", "probabilities"],
            dynamic_shapes=[{0: "batch"}],
            verbose=False,
        )
    model = cast(torch.onnx.ONNXProgram, program).model_proto
    graph = model.graph
    # The exporter notes each node's stack trace, with this machine's paths.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return model
