import csv
import unicodedata
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest

from ussl_monai.data.manifest import Record, read_manifest
from ussl_monai.data.task import Task
from ussl_monai.io import InputError

CLEAN = """image,label,patient,split,site,fps,pleura_x0,pleura_x1
clips/a.dcm,present,007,train,Zürich,29.97,120,340
clips/é.mp4,,012,val,,,,
"""
EXAMPLES = Path(__file__).parents[2] / "data/examples"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "study/clips").mkdir(parents=True)
    for name in ("a.dcm", "b.dcm", "c.dcm", "é.mp4"):
        (tmp_path / "study/clips" / name).touch()
    return tmp_path / "study"


@pytest.fixture
def read(root):
    def save_and_read(content, encoding="utf-8", **options):
        path = root / "manifest"
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content.encode(encoding))
        return read_manifest(path, root, **options)

    return save_and_read


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_clean(read, root):
    assert read(CLEAN) == [
        Record(
            "clips/a.dcm", root / "clips/a.dcm", 2, "present", "007", "train", "Zürich", 29.97, (120, 340)
        ),
        Record("clips/é.mp4", root / "clips/é.mp4", 3, patient="012", split="val"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert read(CLEAN, encoding) == read(CLEAN)


@pytest.mark.parametrize("site", ["Łódź", "Αθήνα", "東京", "Å", "São João"])
def test_short_utf_8_is_not_taken_for_another_encoding(read, site):
    assert read(f"image,site\nclips/a.dcm,{site}")[0].site == site


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN.replace(",", ";").replace("29.97", "29,97"), id="semicolons, decimal comma"),
        pytest.param(CLEAN.replace(",", "\t").replace("\n", "\r\n"), id="tabs"),
        pytest.param(CLEAN.replace("\n", "\r"), id="old Mac lines"),
        pytest.param(CLEAN.replace("29.97", ' "29,97"').replace("120", "120.0"), id="numbers"),
        pytest.param(CLEAN.replace(",", "\xa0, "), id="spaces"),
        pytest.param(CLEAN.replace("image", "IMAGE").replace("pleura_x0", "Pleura X0"), id="header"),
        pytest.param(CLEAN.replace("train", "Training").replace(",val", ",VALIDATION"), id="splits"),
        pytest.param(CLEAN.replace("clips/", ".\\Clips\\"), id="Windows path"),
        pytest.param(CLEAN.replace("clips/", "D:\\Research\\Study\\clips\\"), id="full Windows path"),
        pytest.param(CLEAN.replace("é", unicodedata.normalize("NFD", "é")), id="macOS accents"),
        pytest.param(CLEAN.replace("340", "340,"), id="trailing comma"),
        pytest.param(CLEAN + CLEAN.splitlines()[0], id="header again"),
        pytest.param(CLEAN.replace(",,012,val,,,,", ",NA,012,val,,NaN,n/a,NULL"), id="words for a blank"),
    ],
)
def test_forms(read, text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize("title", ["Lung study, March, final, v2", "Image"])
def test_rows_are_numbered_as_a_spreadsheet_shows_them(read, title):
    records = read(f'{title}\n\nimage;note\nclips/a.dcm;"two\nlines"\n;\nclips/b.dcm\n')
    assert [(record.image, record.row) for record in records] == [("clips/a.dcm", 4), ("clips/b.dcm", 6)]


def test_xlsx(read):
    header = CLEAN.splitlines()[0].split(",")
    first = ["clips/a.dcm", "present", 7, "train", "Zürich", 29.97, 120.0, 340]
    book = workbook(["Lung study"], [], header, first, ["clips/é.mp4", None, "012", "val"])
    book.active["C4"].number_format = "000"
    book.create_sheet("Notes", 0).append(["Exported in March"])
    assert read(book) == [replace(record, row=record.row + 2) for record in read(CLEAN)]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [(1.0, "0.0", "1"), (12345, "000", "12345"), (42, '"P"00\\-000', "P00-042"), (True, "General", "TRUE")],
)
def test_xlsx_cells(read, value, number_format, text):
    book = workbook(["image", "label"], ["clips/a.dcm", value])
    book.active["B2"].number_format = number_format
    assert read(book)[0].label == text


def test_xlsx_patient_merged_over_rows(read):
    book = workbook(["image", "patient"], ["clips/a.dcm", "P1"], ["clips/b.dcm"], ["clips/c.dcm"])
    book.active.merge_cells("B2:B3")
    assert [record.patient for record in read(book)] == ["P1", "P1", None]


def test_xlsx_formula_without_a_value_is_not_blank(read):
    with pytest.raises(InputError, match="row 2: label is a formula with no value"):
        read(workbook(["image", "label"], ["clips/a.dcm", "=C2"]))


def test_xlsx_with_two_manifests(read):
    book = workbook(["image"], ["clips/a.dcm"])
    book.copy_worksheet(book.active)
    with pytest.raises(InputError, match="several sheets"):
        read(book)


def test_full_paths(read, root):
    outside = root.parent / "outside.dcm"
    outside.touch()
    records = read(f"image\n{root / 'clips/a.dcm'}\n../outside.dcm\n")
    assert [record.image for record in records] == ["clips/a.dcm", "../outside.dcm"]
    assert records[1].path.samefile(outside)


def test_label_column(read):
    text = "image,B lines\nclips/a.dcm, Yes \n"
    assert read(text, label_column="b_lines", require_label=True)[0].label == "Yes"
    assert read(text)[0].label is None
    with pytest.raises(InputError, match=r"no column is named 'label' \(there are: image, b_lines\)"):
        read(text, require_label=True)


def test_all_problems_at_once(read):
    text = """image,label,patient,split,fps,pleura_x0,pleura_x1
clips/a.dcm,maybe,1,train,fast,,
clips/gone.dcm,present,1,test,,10,
./clips/a.dcm,maybe,2,holdout,0,30,20
,,3,,,1.5,x
"""
    with pytest.raises(InputError) as caught:
        read(text, check_labels=Task.from_settings(None, None).problems)
    for problem in [
        "rows 2, 4: label 'maybe' is neither",
        "row 2: fps 'fast'",
        "rows 2, 3: patient '1' is in test and train",
        "rows 2, 4: 'clips/a.dcm' is listed more than once",
        "row 3: file 'clips/gone.dcm' not found",
        "row 3: only one of pleura_x0 and pleura_x1",
        "row 4: split 'holdout'",
        "row 4: fps '0'",
        "row 4: pleura_x0 (30) must be less",
        "row 5: image is blank",
        "row 5: pleura_x0 '1.5'",
        "row 5: pleura_x1 'x'",
    ]:
        assert problem in str(caught.value)


def test_one_common_problem_does_not_bury_a_rare_one(read):
    missing = "".join(f"gone/{n}.dcm,\n" for n in range(200))
    with pytest.raises(InputError, match="175 more like these\n  row 202: split 'x'"):
        read(f"image,split\n{missing}clips/a.dcm,x\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the table is empty"),
        ("image\n", "no rows below the header"),
        ("file,label\nclips/a.dcm,present", "no column is named 'image'.*file, label"),
        ("image,label,Label\nclips/a.dcm,present,absent", "more than one column is named 'label'"),
        ("image,fps\nclips/a.dcm,29,97", "row 2: more cells than the header"),
        ("image,fps,site\nclips/a.dcm,29,97,", "row 2: more cells than the header"),
        ("image;pleura_x0;pleura_x1\nclips/a.dcm;1;1.000", "row 2: .*decimal or a thousands mark"),
        ("image,patient\nclips/a.dcm,007\nclips/b.dcm,7", "rows 2, 3: .*leading zeros"),
        ("image,patient\nclips/a.dcm,1.23457E+11", "row 2: a spreadsheet has rounded"),
        ('image,note\nclips/a.dcm,"open\nclips/b.dcm,', "quotation mark in row 2"),
        ("image\nE:\\other\\clips\\a.dcm", "row 2: .*write paths relative to"),
        ("image\nclips", "row 2: 'clips' is a folder"),
    ],
)
def test_unusable_or_ambiguous(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_missing_manifest(root):
    with pytest.raises(InputError, match=r"absent\.csv: there is no such file"):
        read_manifest(root / "absent.csv", root)


@pytest.mark.parametrize("name", ["minimal.csv", "full.csv", "other_task.csv"])
def test_examples_are_valid(name, tmp_path):
    images = [row["image"] for row in csv.DictReader((EXAMPLES / name).read_text().splitlines())]
    for image in images:
        (tmp_path / image).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / image).touch()
    assert [record.image for record in read_manifest(EXAMPLES / name, tmp_path)] == images
