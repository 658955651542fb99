from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ussl_monai.data import Assignment, Case, Exposure, PreparedClip, take_fraction
from ussl_monai.io import InputError
from ussl_monai.io.digest import file_stamp
from ussl_monai.transforms import Segment


def cohort(patients, *, labelled=True, clips=2):
    """Every fourth patient's first clip is absent."""
    return [
        Case(
            f"{patient}_{clip}.mp4",
            Path(),
            label=("absent" if patient % 4 == clip == 0 else "present") if labelled else None,
            patient=str(patient),
            digest=f"content {patient} {clip}",
        )
        for patient in patients
        for clip in range(clips)
    ]


def by_patient(splits):
    pairs = {(case.patient, case.split) for case in splits.cases}
    assert len(pairs) == len(dict(pairs)), "a patient is in two splits"
    return dict(pairs)


def test_shares_are_70_15_15_in_each_class(tmp_path):
    splits = by_patient(Assignment(tmp_path).for_training(cohort(range(80))))
    assert Counter(splits.values()) == {"train": 56, "val": 12, "test": 12}
    assert Counter(splits[str(p)] for p in range(0, 80, 4)) == {"train": 14, "val": 3, "test": 3}


@pytest.mark.parametrize("seed", range(10))
def test_nobody_moves_whatever_is_added_labelled_or_pretrained_on(tmp_path, seed):
    random, settled = np.random.default_rng(seed), {}
    for _ in range(6):
        patients = random.permutation(60)[: random.integers(1, 40)].tolist()
        labelled = random.random(60) < random.choice([0, 0.5, 1])
        cases = [case for p in patients for case in cohort([p], labelled=labelled[p])]
        stage = random.choice([Assignment.for_pretraining, Assignment.for_training])
        for patient, split in by_patient(stage(Assignment(tmp_path), cases)).items():
            assert settled.get(patient) in (None, split)
            settled[patient] = split
    assert len(set(settled.values())) > 1


def test_the_order_of_rows_does_not_matter(tmp_path):
    cases = cohort(range(30))
    forwards, backwards = Assignment(tmp_path / "a"), Assignment(tmp_path / "b")
    assert by_patient(forwards.for_training(cases)) == by_patient(backwards.for_training(cases[::-1]))


def test_pretraining_reserves_patients_only_when_there_are_no_labels(tmp_path):
    unlabelled = cohort(range(100, 120), labelled=False)
    assert len(Assignment(tmp_path / "a").for_pretraining(unlabelled).of("train")) == 2 * 14
    assert len(Assignment(tmp_path / "b").for_pretraining(unlabelled, reserve=False).of("train")) == 2 * 20
    mixed = Assignment(tmp_path / "c").for_pretraining([*cohort(range(20)), *unlabelled])
    assert {case.split for case in mixed.cases if not case.label} == {"train"}


def test_the_manifest_wins_and_one_row_speaks_for_its_patient(tmp_path):
    cases = cohort(range(20))
    chosen = Assignment(tmp_path).for_training(cases).of("train")[0]
    stated = [replace(case, split="test") if case.image == chosen.image else case for case in cases]
    assert by_patient(Assignment(tmp_path).for_training(stated))[chosen.patient] == "test"


def test_a_held_out_clip_is_known_in_a_bare_folder(tmp_path):
    train = Assignment(tmp_path).for_training(cohort(range(20))).of("train")
    bare = [replace(case, image="renamed", patient=None, label=None) for case in cohort(range(20))]
    used = Assignment(tmp_path).for_pretraining(bare).of("train")
    assert {case.digest for case in used} == {case.digest for case in train}


@pytest.mark.parametrize(
    ("first", "last", "message"),
    [
        ({"patient": None}, {}, "--patient_from"),
        ({"split": "train"}, {"split": "test", "patient": "0"}, "Choose one split"),
        ({"split": "train", "digest": "same"}, {"split": "test", "digest": "same"}, "the same clip"),
    ],
)
def test_refusals_record_nothing(tmp_path, first, last, message):
    cases = cohort(range(10))
    with pytest.raises(InputError, match=message):
        Assignment(tmp_path).for_training(
            [replace(cases[0], **first), *cases[1:-1], replace(cases[-1], **last)]
        )
    assert Assignment(tmp_path).patients == {}


def saw(root, cases, *, parent=None):
    """A weights file, in a bundle of its own under `root`, that was trained on `cases`."""
    weights = root / "models" / "model.pt"
    weights.parent.mkdir(parents=True)
    weights.write_text(str(root))
    Exposure.read(root, root / "site", parent).write(root / "site", weights, train=cases)
    return weights


def test_weights_that_saw_a_clip_are_refused_for_its_whole_patient(tmp_path):
    cases = cohort(range(20))
    parent = saw(tmp_path / "a", [replace(case, patient=None) for case in cases[::2]])
    exposure = Exposure.read(tmp_path, tmp_path, saw(tmp_path / "b", [], parent=parent))
    splits = Assignment(tmp_path).for_training(cases)
    assert exposure.seen(splits, "test") == splits.of("test")
    with pytest.raises(InputError, match="have seen"):
        exposure.refuse_leaks(splits)


def test_a_clip_with_a_new_header_and_patient_is_still_a_leak(tmp_path):
    cases = [replace(case, pixels=f"pixels of {case.image}") for case in cohort(range(20))]
    weights = saw(tmp_path / "here", cases)
    anonymised = [replace(case, digest=f"new {case.digest}", patient=f"x{case.patient}") for case in cases]
    splits = Assignment(tmp_path).for_evaluation(anonymised)
    assert len(Exposure.read(tmp_path / "there", tmp_path, weights).seen(splits, "all")) == 40


def test_an_id_alone_is_a_leak_except_in_an_outside_data_set(tmp_path):
    weights = saw(tmp_path / "here", cohort(range(20)))
    others = Assignment(tmp_path).for_training([replace(c, digest=c.image) for c in cohort(range(20))])
    there, here = (Exposure.read(tmp_path / name, tmp_path, weights) for name in ("there", "here"))
    assert there.seen(others, "test") == others.of("test")
    assert (len(there.seen(others, "all")), len(here.seen(others, "all"))) == (0, 40)


@pytest.mark.parametrize("same_clips", [True, False])
def test_a_person_keeps_their_split_under_another_id(tmp_path, same_clips):
    bare = [replace(case, alias=case.patient) for case in cohort(range(20), labelled=False)]
    named = [
        replace(
            case,
            alias=case.patient,
            patient=f"P{case.patient}",
            digest=case.digest + "new" * (not same_clips),
        )
        for case in cohort(range(20))
    ]
    forwards, backwards = Assignment(tmp_path / "a"), Assignment(tmp_path / "b")
    for pair in (
        (forwards.for_pretraining(bare), forwards.for_training(named)),
        (backwards.for_training(named), backwards.for_pretraining(bare)),
    ):
        first, second = ([case.split for case in splits.cases] for splits in pair)
        assert first == second


def test_an_anonymisers_placeholder_binds_nobody(tmp_path):
    cases = cohort(range(20))
    Assignment(tmp_path).for_pretraining(
        [replace(c, patient="Anon", alias="Anon", label=None) for c in cases]
    )
    assert {case.split for case in Assignment(tmp_path).for_training(cases).cases} == {"train", "val", "test"}


def test_label_fractions_take_whole_patients_and_nest():
    clips = [PreparedClip(case, segments=(Segment(0, 3, count=1),)) for case in cohort(range(40))]
    subsets = [{clip.record for clip in take_fraction(clips, share, 0)} for share in (0.01, 0.1, 0.5, 1)]
    assert [len(subset) for subset in subsets] == [4, 8, 40, 80]
    assert subsets[0] < subsets[1] < subsets[2] < subsets[3]
    assert {case.label for case in subsets[0]} == {"absent", "present"}
    assert set(Counter(case.patient for case in subsets[2]).values()) == {2}
    assert {clip.record for clip in take_fraction(clips, 0.5, 1)} != subsets[2]


@pytest.mark.parametrize("seed", range(20))
def test_no_patient_and_no_clip_is_ever_in_two_splits(tmp_path, seed):
    random = np.random.default_rng(seed)
    cases = [case for p in range(40) for case in cohort([p], labelled=random.random() < 0.7)]
    for number in range(12):
        source, owner = (cases[index] for index in random.integers(80, size=2))
        patient = random.choice([owner.patient, f"new {number}", None])
        cases.append(replace(source, image=f"copy {number}", patient=patient))
    stages = [Assignment.for_pretraining, Assignment.for_training][:: random.choice([1, -1])]
    settled = {}
    for stage in [*stages, Assignment.for_evaluation]:
        splits = stage(Assignment(tmp_path), [cases[index] for index in random.permutation(len(cases))])
        for case in (case for case in splits.cases if case.split):
            assert settled.setdefault(case.patient, case.split) == case.split
            assert settled.setdefault(case.digest, case.split) == case.split
        assert all(case.split for case in splits.cases if case.label)
    assert set(settled.values()) == {"train", "val", "test"}


def test_a_new_patient_with_a_copy_of_a_held_out_clip_is_held_out(tmp_path):
    cases = cohort(range(20))
    held = Assignment(tmp_path).for_training(cases).of("test")[0]
    newcomer = [replace(held, image="copy", patient="99", split=None), *cohort([99])]
    assert by_patient(Assignment(tmp_path).for_training([*cases, *newcomer]))["99"] == "test"


def test_the_record_is_written_only_when_it_changes(tmp_path):
    Assignment(tmp_path).for_training(cohort(range(20)))
    before = file_stamp(tmp_path / "splits.json"), (tmp_path / "splits.json").stat().st_ino
    Assignment(tmp_path).for_training(cohort(range(20)))
    Assignment(tmp_path).for_pretraining(cohort(range(10)))
    assert (file_stamp(tmp_path / "splits.json"), (tmp_path / "splits.json").stat().st_ino) == before
    Assignment(tmp_path).for_training(cohort(range(21)))
    assert "20" in Assignment(tmp_path).patients
