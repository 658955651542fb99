"""What becomes of submitted labels, without a server."""

import json
import shutil

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

from tests.apps.label.slicer import on_grid, save_labelmap
from tests.apps.label.sweep import SHAPE, Sweep, paint
from tests.bundles.running import rows
from ussl_monai.apps.label.cohort import export_labels
from ussl_monai.apps.label.exchange import recall, submit
from ussl_monai.apps.label.project import Project
from ussl_monai.io import InputError


def test_only_changed_erased_and_confirmed_frames_count(sweep):
    sweep.propose(paint(f1=5, f2=5, f3=5, f4=5))
    edited = paint(f1=5, f2=9, f4=5)
    edited[[4, 6], :2, :2] = 2
    assert sweep.submit(edited) == "Corrected: frames 3. Erased: frames 4. Confirmed: frames 5 7."
    assert sweep.labels() == {2: (9, 1), 3: None, 4: (5, 1), 6: None}


def test_a_second_round_keeps_the_first_through_a_restart_and_a_rename(sweep):
    sweep.propose(paint(f1=5, f2=5, f3=5))
    sweep.submit(paint(f1=5, f2=9))
    sweep.file.rename(sweep.file.with_name("renamed.nii.gz"))
    sweep.restart()
    sweep.project.store.opened(sweep.case)
    sweep.propose(paint(f1=6, f2=6, f3=6))
    sweep.submit(paint(f1=12, f2=6, f3=6))
    assert sweep.labels() == {1: (12, 1), 2: (9, 1), 3: None}
    assert len(list(sweep.folder.glob("bundle/site/labels/*/label-*"))) == 2


@pytest.mark.parametrize("start", [0, 1])
def test_another_proposal_before_saving_makes_no_labels(sweep, start):
    proposals = paint(f1=5, f2=5, f3=5), paint(f1=7, f2=7, f5=7)
    for proposal in proposals:
        sweep.propose(proposal)
    edited = proposals[start].copy()
    edited[0], edited[2] = paint(f0=9)[0], 0
    sweep.submit(edited)
    assert sweep.labels() == {0: (9, 1), 2: None}


@pytest.mark.parametrize("reopened", [False, True])
def test_painting_from_scratch_erases_nothing(sweep, reopened):
    sweep.propose(paint(f1=5, f2=5, f3=5, f4=5))
    if reopened:
        sweep.project.store.opened(sweep.case)
    sweep.submit(paint(f2=9))
    assert sweep.labels() == {2: (9, 1)}


def test_a_wholly_erased_proposal_is_negative(sweep):
    sweep.propose(paint(f1=5, f2=5))
    sweep.submit(paint())
    assert sweep.labels() == {1: None, 2: None}


def test_a_recalled_label_goes_back_unchanged(sweep):
    sweep.propose(edited := paint(f1=5, f2=5))
    edited[1, 0, 0] = 2
    sweep.submit(edited)
    recall(sweep.project, sweep.case, file := sweep.folder / "saved.nrrd")
    sweep.submit(on_grid(file, sweep.volume))
    assert sweep.labels() == {1: (5, 1)}


def test_faulty_labels_are_refused_and_cost_nothing(sweep):
    sweep.submit(paint(f2=9))
    moved, touching = sitk.Image(sweep.volume), paint(f3=5)
    moved.SetSpacing((1, 1, 1))
    touching[3, 5, 8] = 2
    faults = {
        "spacing, origin or direction": (paint(f3=5), None, moved),
        "size is 32x24x4": (paint(f3=5)[:4], None, sweep.volume[:, :, :4]),
        "the value 7": (paint(f3=5) * 7,),
        "'Segment_1' is not": (paint(f3=5), [{"name": "Segment_1", "idx": 1}]),
        "touches another": (touching,),
    }
    for message, arguments in faults.items():
        with pytest.raises(InputError, match=message):
            sweep.submit(*arguments)
    (text := sweep.folder / "label.json").write_text("{}")
    with pytest.raises(InputError, match="not a NIfTI or NRRD"):
        submit(sweep.project, sweep.case, text, {})
    nrrd.write(str(header := sweep.folder / "label.nhdr"), paint(f3=5).T)
    with pytest.raises(InputError, match="names another file"):
        submit(sweep.project, sweep.case, header, {})
    assert sweep.labels() == {2: (9, 1)}


def test_segments_are_known_by_name_and_stored_as_the_users_values(tmp_path):
    sweep = Sweep(tmp_path, labels=[4, 9], separate_classes=True)
    # Reordered, and after a segment that the plugin leaves out but counts.
    sweep.submit(
        paint(f1=5) + 2 * paint(f2=7), [{"name": "label 9", "idx": 2}, {"name": "label 4", "idx": 3}]
    )
    assert sweep.labels() == {1: (5, 9), 2: (7, 4)}
    sweep.settings = {}
    with pytest.raises(InputError, match="are of label 4, label 9"):
        sweep.restart()


def test_a_layered_slicer_segmentation(sweep):
    marks = np.zeros(SHAPE, np.uint8)
    marks[6, 0, 0] = 1
    sweep.submit_segmentation({"checked": marks, "bone": 3 * paint(f2=9)})
    assert sweep.labels() == {2: (9, 1), 6: None}


@pytest.mark.parametrize(("start", "labels"), [((0, 0, 0), {0: None}), ((1, 3, 4), {1: None})])
def test_a_cropped_slicer_segmentation(sweep, start, labels):
    marks = np.zeros(SHAPE, np.uint8)
    marks[start] = 1
    sweep.submit_segmentation({"checked": marks, "bone": paint(f2=9)}, start, stop=(3, 11, 20))
    assert sweep.labels() == labels | {2: (9, 1)}


def test_slicer_saves_an_erased_segmentation_as_a_small_block(sweep):
    sweep.propose(paint(f1=5))
    sweep.submit_segmentation({"bone": np.zeros((10, 10, 10), np.uint8)})
    assert sweep.labels() == {1: None}


def test_a_cleared_proposal_stays_cleared_as_more_is_painted(sweep):
    sweep.propose(paint(f1=5, f2=5, f3=5, f4=5))
    assert "cleared" in sweep.submit(paint(f2=9))
    sweep.submit(paint(f2=9, f3=9))
    assert sweep.labels() == {2: (9, 1), 3: (9, 1)}


@pytest.mark.parametrize("recalled", [False, True])
@pytest.mark.parametrize(("left", "label"), [({"f2": 9}, (9, 1)), ({}, None)])
def test_erasing_ones_own_frames_counts(sweep, recalled, left, label):
    sweep.submit(paint(f2=9, f3=9, f4=9))
    if recalled:
        sweep.project.store.opened(sweep.case)
        recall(sweep.project, sweep.case, sweep.folder / "saved.nrrd")
    sweep.restart()
    sweep.submit(paint(**left))
    assert sweep.labels() == {2: label, 3: None, 4: None}


def test_guesses_erased_after_a_first_submission_count(sweep):
    sweep.propose(paint(f1=5, f2=5))
    sweep.submit(paint(f1=5, f2=9))
    sweep.submit(paint(f2=9))
    assert sweep.labels() == {1: None, 2: (9, 1)}


def test_erasing_a_guess_spares_a_label_that_was_not_in_view(sweep):
    sweep.submit(paint(f2=9))
    sweep.project.store.opened(sweep.case)
    sweep.propose(paint(f1=5, f2=5))
    assert sweep.submit(paint()) == "Erased: frames 2. Kept from before: frames 3."
    assert sweep.labels() == {1: None, 2: (9, 1)}


def test_two_people_on_one_proposal_add_to_each_other(sweep):
    sweep.propose(paint(f1=5, f2=5))
    sweep.submit(paint(f1=5, f2=5, f6=9))
    sweep.submit(paint(f1=5, f2=7))
    assert sweep.labels() == {2: (7, 1), 6: (9, 1)}


def test_submitting_a_lung_label_again_does_not_flip_it(tmp_path):
    clip = Sweep(tmp_path, "lung_sliding")
    assert "sliding_absent" in clip.submit(2 * paint(f1=5))
    for _ in range(2):
        assert "sliding_present" in clip.submit(2 * paint(f1=5) + paint(f4=5))


def test_a_lung_label_keeps_its_meaning_when_the_manifests_coding_changes(tmp_path):
    clip = Sweep(tmp_path, "lung_sliding")
    clip.submit(2 * paint(f1=5))
    for label in "01":
        (tmp_path / f"studies/{label}.dcm").touch()
    (tmp_path / "studies/manifest.csv").write_text("image,label\n0.dcm,0\n1.dcm,1")
    for absent in "10":
        clip.settings = {"positive_label": absent}
        clip.restart()
        assert clip.export()[-1]["label"] == absent
        clip.submit(2 * paint(f1=6))


def test_a_correction_overrules_the_manifest_for_every_copy(tmp_path):
    clip = Sweep(tmp_path, "lung_sliding")
    shutil.copy(clip.file, clip.file.with_name("copy.nii.gz"))
    (tmp_path / "studies/manifest.csv").write_text(
        "image,label\np1/sweep.nii.gz,present\np1/copy.nii.gz,present"
    )
    clip.restart()
    clip.submit(2 * paint(f1=5))
    assert [row["label"] for row in clip.export()] == ["absent", ""]


def test_the_manifests_frames_are_kept(sweep):
    save_labelmap(sweep.file.with_name("old.nii.gz"), paint(f0=3) * 5, sweep.volume)
    (sweep.folder / "studies/manifest.csv").write_text(
        "image,label,empty_frames\np1/sweep.nii.gz,p1/old.nii.gz,8"
    )
    sweep.restart()
    sweep.submit(paint(f2=9))
    assert sweep.labels() == {0: (3, 5), 2: (9, 1), 7: None}


def test_a_test_patients_label_counts_only_if_unaided(sweep):
    """A clip can have had proposals before the manifest moved its patient."""
    (sweep.folder / "studies/manifest.csv").write_text("image,split\np1/sweep.nii.gz,test")
    sweep.restart()
    sweep.submit(paint(f2=9))
    assert sweep.labels() == {2: (9, 1)}
    sweep.propose(paint(f3=5))
    assert "not used" in sweep.submit(paint(f2=9, f3=6))
    assert sweep.labels() == {2: (9, 1)}


def test_export_needs_patients_and_overwrites_nothing(sweep):
    sweep.submit(paint(f2=9))
    unknown, file = Project(sweep.folder / "bundle", sweep.folder / "studies"), sweep.folder / "labels.csv"
    with pytest.raises(InputError, match="--patient_from"):
        export_labels(unknown, file)
    export_labels(sweep.project, file)
    assert [(row["patient"], row["split"]) for row in rows(file)] == [("p1", "train")]
    with pytest.raises(InputError, match="exists"):
        export_labels(sweep.project, file)


def test_a_newer_store_and_a_bundle_among_the_studies_are_refused(sweep):
    with pytest.raises(InputError, match="inside the studies"):
        Project(shutil.copytree(sweep.folder / "bundle", sweep.file.parent / "bundle"), sweep.file.parent)
    sweep.submit(paint(f2=9))
    (record,) = sweep.folder.glob("bundle/site/labels/*/record.json")
    record.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="newer"):
        sweep.restart()
