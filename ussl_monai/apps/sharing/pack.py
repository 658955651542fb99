"""`ussl pack`: a trained bundle, without anything of its site."""

import json
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ussl_monai import __version__
from ussl_monai.apps.sharing import configs, description, layout, outgoing
from ussl_monai.apps.sharing.archive import write_archive
from ussl_monai.apps.sharing.disclosure import disclose_card, disclose_scores
from ussl_monai.apps.sharing.layout import ENCODER, METADATA, MODEL
from ussl_monai.apps.sharing.screening import Screen, strings
from ussl_monai.apps.sharing.self_test import simulate_input, write_self_test
from ussl_monai.engines.scorecard import read_scorecards
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest_file
from ussl_monai.io.errors import Refusal, reading
from ussl_monai.networks import StoredModel


def pack(
    folder: Path,
    output: Path,
    *,
    least: int,
    encoder_only: bool = False,
    wheel: Path | None = None,
    with_edits: bool = False,
) -> str:
    """Returns what to tell the user. Nothing that rests on fewer than `least` patients is stated."""
    outgoing.require_new(output)
    models = [replace(m, card=disclose_card(m.card, least)) for m in _choose_models(folder, encoder_only)]
    main, bundle = models[0], models[0].card.bundle
    unedited = configs.unedited_files(folder, bundle)
    sent, screen = configs.outgoing_files(folder, unedited), outgoing.site_screen(folder, unedited)
    _screen(screen, folder, sent, models)
    if sent.reworded and not with_edits:
        print(*configs.differences({name: sent.files[name] for name in sent.reworded}, unedited), sep="\n")
        raise InputError(
            f"{folder} has text of its own in {', '.join(sent.reworded)}, shown above. "
            "If it says nothing of patients, add --with-edits."
        )
    if wheel:
        _check_wheel(wheel, screen)

    evaluations = [
        (own, disclose_scores(own.overall, least, simulated=own.simulated))
        for own in read_scorecards(folder / "site", main.digest)
    ]
    metadata = description.describe_metadata(json.loads(sent.files[METADATA]), main, evaluations)
    clip = simulate_input(main.card)
    info = layout.PackInfo(bundle, __version__, [model.file.stem for model in models], clip.fps)
    files = sent.files | {
        METADATA: configs.to_json(metadata),
        layout.MODEL_CARD: description.write_model_card(metadata, models, evaluations, least).encode(),
        layout.INFO: configs.to_json(asdict(info)),
    }
    files |= {f"models/{model.file.stem}.json": configs.to_json(asdict(model.card)) for model in models}
    copies = {f"models/{m.file.name}": m.file for m in models} | (
        {f"wheels/{wheel.name}": wheel} if wheel else {}
    )
    with TemporaryDirectory() as scratch:
        staged = Path(scratch) / bundle
        for name, content in (files | copies).items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, staged / name)
            else:
                (staged / name).write_bytes(content)
        write_self_test(staged, info, clip)
        if main.card.task:
            outgoing.require_own_preprocessing(outgoing.open_config(staged, "inference"), main)
        write_archive(staged, output)

    lines = [
        f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB), with {' and '.join(copies)}",
        f"Task: {description.task_of(main.card)}",
        f"SHA-256, to send by another route: {digest_file(output)}",
        f"Its {layout.MODEL_CARD} is the model card. Your own docs, overlays and scripts stay here.",
    ]
    if sent.reset:
        lines.append(f"Put back to their defaults: {', '.join(sent.reset)}")
    if main.card.task and not evaluations:
        lines.append("Its model card has no scores: evaluate.json has not scored these weights' test split.")
    if any(scores is None or scores.examples is None for _, scores in evaluations):
        lines.append(f"Its model card withholds scores that rest on under {least} known patients.")
    return "\n".join(lines)


def _choose_models(folder: Path, encoder_only: bool) -> list[StoredModel]:
    """A model takes its encoder along, but not one that has replaced it since."""
    has = {name: (folder / "models" / f"{name}.pt").exists() for name in (MODEL, ENCODER)}
    if encoder_only or (has[ENCODER] and not has[MODEL]):
        return [outgoing.open_model(folder, ENCODER)]
    model = outgoing.open_model(folder, MODEL)
    encoder = outgoing.open_model(folder, ENCODER) if has[ENCODER] else None
    ancestors = {run["started_from"] for run in model.card.history}
    return [model, encoder] if encoder and encoder.digest in ancestors else [model]


def _screen(screen: Screen, folder: Path, sent: configs.Outgoing, models: Sequence[StoredModel]) -> None:
    for name, content in sent.files.items():
        screen.check(folder / name, configs.texts(name, content), "Take it out of that file")
    for model in models:
        screen.check(model.file.with_suffix(".json"), strings(asdict(model.card)), "Train without it")
        screen.check(model.file, outgoing.names_in_weights(model.file), "Train again", code=True)


def _check_wheel(wheel: Path, screen: Screen) -> None:
    """A wheel built in a checkout has that checkout's bundles, edits and all."""
    own = ("ussl_monai/", f"ussl_monai-{__version__}.dist-info/")
    with reading(wheel), zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        whole = f"{own[1]}METADATA" in names and all(name.startswith(own) for name in names)
        if not (whole and layout.BINARY.fullmatch(f"wheels/{wheel.name}")):
            raise Refusal(f"it is not a wheel of ussl_monai {__version__}", "Build one with pip wheel")
        texts = [
            archive.read(n).decode(errors="replace") for n in names if n.startswith("ussl_monai/bundles/")
        ]
    screen.check(wheel, [*names, *texts], "Build it from a clean checkout", code=True)
