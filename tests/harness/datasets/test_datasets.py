"""--dataset: reading samples, and scoring them."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binomtest

from backend.errors import InputError
from backend.ir.tensor import Tensor
from harness.datasets import Dataset
from harness.datasets.images import ImageReader
from harness.datasets.task import Task
from harness.request.dataset import parse_dataset
from reports.analysis.task import beyond_chance, share_interval
from tests.harness.datasets.classifiers import colours, passing

NAMES = ("red", "green", "blue")


def scored(task, infer=lambda inputs: {"y": inputs["x"]}):
    return task.score(infer, lambda _: None).columns()


def labels_of(dataset, model):
    return {sample.name: sample.label for sample in Task(dataset, model).samples}


@pytest.fixture
def photos(tmp_path):
    """Two of each colour, in a subfolder each."""
    for name in NAMES:
        (tmp_path / "photos" / name).mkdir(parents=True)
        for file in (f"{name}1.png", f"{name}2.JPG"):
            Image.new("RGB", (9, 6), name).save(tmp_path / "photos" / name / file)
    (tmp_path / "photos/red/._red1.png").write_bytes(b"what macOS leaves")
    (tmp_path / "classes.txt").write_text("\n".join(NAMES) + "\n")
    return tmp_path / "photos"


def test_bench_run_scores_each_variant_and_names_what_flipped(bench, tmp_path):
    # Class 7 leads and class 0 trails. In sample 2, class 6 trails 7 by less than half can hold.
    x = np.tile(np.arange(8.0), (6, 1))
    x[2, 6] = 7 - 1e-4
    np.savez(tmp_path / "set.npz", x=x, labels=[7, 7, 7, 6, 3, 2])
    options = ("--dataset", "set.npz", "--precision", "fp32,highp", "--quick", "--json")
    done = bench("run", passing(tmp_path, batch=4).path, *options)
    single, half = done.json["results"]
    assert (single["top1"], single["top5"], single["flipped"]) == (3 / 6, 5 / 6, [])
    assert (half["top1"], half["reference_top1"], half["dataset_size"]) == (2 / 6, 3 / 6, 6)
    assert (half["flips_lost"], half["flipped"]) == (1, ["sample 2: 6 instead of 7 (label 7)"])
    assert "1 flipped: 1 lost, 0 gained" in " ".join(done.text.split())
    page = Path(done.json["report"]).read_text(encoding="utf-8")
    assert 'data-chart="task"' in page
    assert "<li>sample 2: 6 instead of 7 (label 7)</li>" in page


@pytest.mark.parametrize(("hits", "size"), [(0, 10), (7, 10), (10, 10), (48_000, 50_000)])
def test_intervals_are_wilsons(hits, size):
    expected = binomtest(hits, size).proportion_ci(method="wilson")
    assert share_interval(hits, size) == pytest.approx(tuple(expected))


def test_flips_are_beyond_chance_only_when_they_lean_one_way():
    assert [beyond_chance(*pair) for pair in ((6, 0), (0, 6), (5, 0), (40, 30), (0, 0))] == [
        *(True, True),
        *(False, False, False),
    ]


def test_scores_that_are_not_finite_make_the_variant_wrong(tmp_path):
    np.savez(tmp_path / "set.npz", x=np.eye(8)[:3], y=[0, 1, 2])
    task = Task(Dataset(tmp_path / "set.npz"), passing(tmp_path))
    row = scored(task, lambda inputs: {"y": inputs["x"] * (np.nan if inputs["x"][0, 1] else 1)})
    assert (row["status"], row["top1"]) == ("wrong", 2 / 3)
    assert "the first being sample 1" in row["reason"]


@pytest.mark.parametrize(
    "labels", [[2, 0], [2.0, 0.0], [[2], [0]], np.eye(8)[[2, 0]], np.array(["2", "0"])]
)
def test_labels_in_any_usual_form(tmp_path, labels):
    np.savez_compressed(tmp_path / "set.npz", features=np.ones((2, 1, 8)), labels=labels)
    assert list(labels_of(Dataset(tmp_path / "set.npz"), passing(tmp_path)).values()) == [2, 0]


@pytest.mark.parametrize("style", ["{:.3f}", "{:.2E}", "{:.18e}"])
def test_numbers_written_as_floats_are_not_sorted_as_names(tmp_path, style):
    np.savez(tmp_path / "set.npz", x=np.eye(12), labels=[style.format(n) for n in range(12)])
    assert Task(Dataset(tmp_path / "set.npz"), passing(tmp_path, classes=12)).reference.top1 == 12


def test_a_limit_draws_from_the_whole_set(tmp_path):
    labels = np.repeat(np.arange(8), 50)
    np.savez_compressed(tmp_path / "set.npz", x=np.eye(8)[labels], labels=labels)
    task = Task(Dataset(tmp_path / "set.npz", limit=60), passing(tmp_path))
    assert {sample.label for sample in task.samples} == set(range(8))
    assert (scored(task)["dataset_size"], scored(task)["top1"]) == (60, 1)


def test_memory_does_not_grow_with_the_set(tmp_path):
    model, peaks = passing(tmp_path, classes=512), []
    for size in (4, 1000):  # 4 MB
        np.savez(tmp_path / "set.npz", x=np.ones((size, 512)), labels=np.zeros(size, int))
        tracemalloc.start()
        task = Task(Dataset(tmp_path / "set.npz"), model)
        tracemalloc.reset_peak()
        assert scored(task)["top1"] == 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 100_000


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.ones((2, 8))}, r"needs 'x' \(float32 Nx8\) and 'labels'"),
        ({"x": np.ones((2, 7)), "labels": [0, 1]}, r"holds 'x' \(float64 2x7\)"),
        ({"x": np.ones((3, 8)), "labels": [0, 1]}, "needs 'x'"),
        ({"x": np.ones((0, 8)), "labels": []}, "needs 'x'"),
        ({"x": np.ones((2, 8)), "labels": [0, 8]}, "sample 1 .* is '8', .* from 0 to 7"),
        ({"x": np.ones((2, 8)), "labels": [0, 0.5]}, "such as '0.5'"),
        ({"x": np.ones((2, 8), "u1"), "labels": [0, 1]}, "is uint8, but the model expects float32"),
        ({"x": [[1.0] * 8, [np.nan] * 8], "labels": [0, 1]}, "^'x' in sample 1 .* not finite"),
        ({"x": np.ones((8, 2)).T, "labels": [0, 1]}, "Fortran order"),
        ({"x": np.ones((1, 8)), "labels": np.array([{}])}, "never unpickled"),
    ],
)
def test_a_bad_npz_is_refused_with_its_cause(tmp_path, arrays, message):
    np.savez(tmp_path / "set.npz", **arrays)
    with pytest.raises(InputError, match=message):
        Task(Dataset(tmp_path / "set.npz"), passing(tmp_path))


def test_subfolders_are_classes_in_sorted_order_unless_listed(photos):
    model, classes = colours(photos.parent), photos.parent / "classes.txt"
    assert labels_of(Dataset(photos), model)["blue/blue1.png"] == 0
    assert Task(Dataset(photos), model).reference.top1 == 2  # only green is in its place
    assert Task(Dataset(photos, bgr=True), model).reference.top1 == 6
    assert Task(Dataset(photos, classes=classes), model).reference.top1 == 6
    classes.write_text("red the warm one\ngreen grass, lawn\nblue sky")
    assert Task(Dataset(photos, classes=classes), model).reference.top1 == 6


@pytest.mark.parametrize(
    "text",
    [
        "red/red1.png,0\nblue/blue2.JPG,2\n",
        "\ufefffile;label\r\nred\\red1.png;0,0\r\n;\r\nblue\\blue2.JPG;2,0\r\n",
        "Test set, March\n\nLabel\tsize\tImage\n0\t9\tred1.png\n2\t9\tblue2.JPG\n",
        'id,kind\n"red1", 0\nblue2, 2',
        "red1.png 0\nblue2.JPG 2\n",
    ],
)
def test_a_labels_csv_as_people_save_it(photos, text):
    (photos / "labels.csv").write_bytes(text.encode())
    for dataset in (Dataset(photos), Dataset(photos / "labels.csv")):
        assert labels_of(dataset, colours(photos.parent)) == {
            "red/red1.png": 0,
            "blue/blue2.JPG": 2,
        }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\n", "no row with an image"),
        ("gone.png,0\nred1.png,0", "'gone.png', on line 1 of .* is not in"),
        ("red1.png,0\nblue1.png,", "no label on line 2"),
        ("red1.png,0\nblue1.png,3", "line 2 .* is '3', .* from 0 to 2"),
        ("red1.png,0\nred/red1.png,1", "both line 1 .* and line 2"),
        ("red1.png;0\nblue1.png;1.000", "'1.000' is ambiguous"),
        ("red1.png,0,1", "Head the one to use 'label'"),
        ("red1.png,red\nblue1.png,blue", "2 different labels.* 3 classes.*--classes"),
    ],
)
def test_a_bad_csv_is_refused_with_its_line(photos, text, message):
    (photos.parent / "table.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        Task(Dataset(photos, labels=photos.parent / "table.csv"), colours(photos.parent))


@pytest.mark.parametrize("kept", [0, 45])
def test_an_unreadable_image_is_named(photos, kept):
    path = photos / "red/red1.png"
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"^Cannot read the image .*red1\.png"):
        Task(Dataset(photos), colours(photos.parent))


def test_images_are_resized_cropped_and_normalized(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 8, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")

    def read(shape, dtype="float32", file="a.png", **options):
        port = Tensor("x", shape, np.dtype(dtype))
        return ImageReader(Dataset("", **options), [port]).read(tmp_path / file)

    expected = (pixels[:, 2:6] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    np.testing.assert_allclose(read((1, 3, 4, 4)), expected.transpose(2, 0, 1), atol=1e-5)
    assert np.array_equal(read((1, 2, 2, 3), "uint8", resize=4), pixels[1:3, 3:5])
    assert np.array_equal(read((1, 2, 2, 3), "int8", resize=4), pixels[1:3, 3:5] - 128.0)
    squeezed = read((1, 4, 4, 3), resize="stretch", interpolation="nearest", preprocess="raw")
    np.testing.assert_allclose(squeezed, pixels[:, 1::2], atol=1e-4)
    Image.fromarray(np.full((2, 2), 0x4000, np.uint16)).save(tmp_path / "deep.png")
    np.testing.assert_allclose(read((1, 1, 2, 2), file="deep.png", preprocess="unit"), 64 / 255)
    with pytest.raises(InputError, match="smaller than the model's 4x4"):
        read((1, 3, 4, 4), resize=3)
    with pytest.raises(InputError, match="grey images"):
        read((1, 1, 4, 4))


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        (None, {"limit": 5}, "--limit needs --dataset"),
        ("a", {"limit": 0}, "--limit takes"),
        ("a", {"mean": "1,2"}, "--mean takes one number"),
        ("a", {"mean": "123.7,116.3,103.5"}, "Divide both by 255"),
        ("a", {"std": 0}, "--std takes"),
        ("a", {"resize": "big"}, "--resize takes"),
        ("a", {"preprocess": "caffe"}, "imagenet, unit"),
    ],
)
def test_bad_options(path, options, message):
    with pytest.raises(InputError, match=message):
        parse_dataset(path, **options)
