import csv

import torch
from torch import nn

from ussl_monai.reports.saliency import Saliency
from ussl_monai.reports.tables import write_table


def test_text_cannot_become_a_formula_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "t.csv", ["a"], [["=1+1.dcm", "@x", -0.5, "é,b", None]])
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file))[1] == ["'=1+1.dcm", "'@x", "-0.5", "é,b", ""]


def test_grad_cam_is_hottest_on_the_evidence_for_the_class_asked():
    network = nn.Sequential(nn.Conv2d(1, 1, 1, bias=False), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    nn.init.ones_(network[0].weight)
    image = torch.zeros(1, 8, 8)
    image[0, 1, 2], image[0, 6, 5] = 1, -1
    saliency = Saliency(network, "0")
    for positive, place in ((True, (1, 2)), (False, (6, 5))):
        heat = saliency(image, positive=positive)
        assert (heat[place], heat.sum()) == (1, 1)
