from pathlib import Path

import pytest

from ussl_monai.data import Record, Task
from ussl_monai.io import InputError


def task(column, positive, *labels):
    records = [Record("a", Path(), row, label) for row, label in enumerate(labels, 2)]
    return Task.from_settings(column, positive).completed(records)


def test_absent_is_positive_in_any_case_and_a_code_is_ambiguous():
    sliding = task("label", None, "Absent", "present")
    assert [sliding.target(label) for label in ("ABSENT", "Present")] == [1, 0]
    assert "--positive_label" in sliding.problem("1")
    assert "neither" in sliding.problem("absnt")


@pytest.mark.parametrize(("positive", "targets"), [(0, [1, 0]), (1, [0, 1])])
def test_codes_take_either_sense_and_results_say_absent(positive, targets):
    coded = task("label", positive, "0", "1", None)
    assert [coded.target(label) for label in "01"] == targets
    assert (coded.name, coded.class_names) == ("absent lung sliding", ("present", "absent"))
    assert (coded.problem("absent"), coded.target("absent")) == (None, 1)


def test_another_column_keeps_its_own_words():
    other = task("B lines", "Yes", "yes", "no")
    assert (other.name, other.class_names) == ("b_lines = yes", ("no", "yes"))


@pytest.mark.parametrize(
    ("positive", "labels", "message"),
    [
        (None, ["yes", "no"], "--positive_label"),
        ("y", ["yes", "no"], "holds: yes, no"),
        ("yes", [None], "no labels"),
    ],
)
def test_unclear_labels_are_refused(positive, labels, message):
    with pytest.raises(InputError, match=message):
        task("b_lines", positive, *labels)
