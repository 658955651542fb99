import json

import pytest

from tests.bundles.running import read_json, refusal, rows, run


def test_inference_applies_the_operating_point_that_evaluation_reports(bundle, phantom):
    scored = run(bundle, "evaluate", dataset_dir=phantom, split="val", sensitivity=1, pictures=False)
    point = read_json(scored / "metrics.json")["operating_point"]
    positives = [row for row in rows(scored / "predictions.csv") if row["target"] == "1"]
    lowest = min(positives, key=lambda row: float(row["probability"]))
    folder = run(bundle, "inference", dataset_dir=phantom / lowest["image"], sensitivity=1, pictures=False)
    record = read_json(folder / "run.json")
    assert record["settings"]["sensitivity"] == 1
    assert record["threshold"] == pytest.approx(point["threshold"], rel=1e-3)
    assert rows(folder / "predictions.csv")[0]["prediction"] != "present"

    card = read_json(bundle / "models/model.json")
    (bundle / "models/model.json").write_text(json.dumps(card | {"validation": {}}))
    assert "no validation threshold" in refusal(bundle, "inference", dataset_dir=phantom, sensitivity=0.9)
