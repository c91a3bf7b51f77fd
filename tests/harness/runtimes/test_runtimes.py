"""--runtime: programs that no Python of ours knows, on the host and on a virtual phone."""

import hashlib
import signal
import struct
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import reports
from backend.errors import InputError
from harness.preflight import preflight
from harness.workflows.run.benchmark import measure
from tests.backend.tflite.files import classifier
from tests.harness.runtimes.programs import describe, options, results
from tests.harness.small_models import save_conv
from tests.lab import wait_until

AWKWARD = "it's $(touch pwned) `a`; {runs} é"
ARM64_HEADER = b"\x7fELF\x02\x01\x01".ljust(16, b"\0") + struct.pack("<HH", 3, 183)


def save_maximum(path):
    """max(x, x), which a script computes by copying its input."""
    x, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, (1, 4, 2, 2)) for n in "xy")
    graph = helper.make_graph([helper.make_node("Max", ["x", "x"], ["y"])], "copy", [x], [y])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path
    )
    return path


def needing_a_library(folder, name, **keys):
    path = describe(folder, name, "", **keys)
    sources = {
        "libown.so": ('#include <stdio.h>\nvoid say(void) { puts("took 3 ms"); }', "-shared"),
        name: ("void say(void); int main(void) { say(); }", "-L. -lown"),
    }
    for made, (code, flags) in sources.items():
        command = ["cc", "-fPIC", "-xc", "-", "-o", made, *flags.split()]
        subprocess.run(command, input=code, text=True, cwd=folder, check=True)
    return path


def faulty_programs(folder):
    """Each file, by what the reason for its failure must hold."""
    arm = describe(folder, "arm", "")
    (folder / "arm").write_bytes(ARM64_HEADER)
    hang = "echo stuck; sleep 600 & while :; do echo stuck; done"
    return {
        ("built for arm64", "x86_64"): arm,
        ("lacks the library libown.so",): needing_a_library(folder, "lacking"),
        ("SIGSEGV", "oh no"): describe(
            folder, "crash", "echo took 1 ms; echo oh no >&2; kill -11 $$"
        ),
        ("hung", "stuck"): describe(folder, "hang", hang, timeout_s=0.3),
        ("no time", "all done"): describe(folder, "mute", "echo all done"),
        ("'nan' as a time",): describe(folder, "nan", "echo took nan ms"),
    }


def test_outside_programs_take_turns_with_ours_on_a_phone_and_fail_alone(bench, phone, tmp_path):
    folder = tmp_path / AWKWARD
    faulty = faulty_programs(folder)
    (folder / f"-{AWKWARD}.bin").write_text("took 2.5 ms")
    reader = describe(
        folder,
        "reader",
        '[ "$2" = "$NOTE" ] && cat "$1"',
        model=f"-{AWKWARD}.bin",
        arguments=["{model}", "{note}"],
        values={"note": AWKWARD},
        env={"NOTE": AWKWARD},
        time_covers="reading a file",
    )
    linked = needing_a_library(folder, "linked", files=["libown.so"])
    listed = [f"--runtime={each}" for each in ("builtin", reader, linked, *faulty.values())]
    model = save_conv(tmp_path / "conv.onnx")
    outcome = bench("run", model, "--precision=fp32", "--quick", *listed, "--json", expect=3)

    ours, read, link, *failed = outcome.json["results"]
    assert (ours["status"], ours["runtime"]) == ("ok", "builtin")
    assert (read["status"], read["median_ms"], read["max_rel_error"]) == ("unchecked", 2.5, None)
    assert (link["median_ms"], link["p90_ms"]) == (3, None)
    assert read["runtime_hash"] == hashlib.sha256((folder / "reader").read_bytes()).hexdigest()
    for words, row in zip(faulty, failed, strict=True):
        assert row["status"] == "failed" and all(word in row["reason"] for word in words), row
    samples = reports.load(bench.results, table="samples")
    assert set(samples.groupby("round")["case"].nunique()) == {3}
    assert samples[samples["case"] == read["case"]]["position"].nunique() > 1
    assert set(reports.load(bench.results, table="rounds")["skin_c"]) == {30.5}
    page = Path(outcome.json["report"]).read_text(encoding="utf-8")
    for said in ("not checked", "covers reading a file", read["runtime_hash"][:12]):
        assert said in page
    assert not phone.leftovers() and not list(phone.path("/data/local/tmp").rglob("work-*"))
    assert not list(phone.path("/data").rglob("pwned"))

    (compared,) = bench("compare", "reader.toml", "linked", "--json").json["comparisons"]
    assert compared["ratio"] == pytest.approx(1.2) and compared["verdict"] == "slower"


def test_faults_on_the_host_need_no_model_of_ours(tmp_path):
    faulty = faulty_programs(tmp_path)
    for path in faulty.values():
        path.write_text(f'model = "{path.name}"\n{path.read_text()}')
    for words, row in zip(faulty, results([], list(faulty.values())).values(), strict=True):
        assert row.status == "failed" and all(word in row.reason for word in words), row.reason


def test_ctrl_c_ends_an_outside_program_and_its_children(bench, tmp_path):
    mark = tmp_path / "pid"
    script = f"sleep 600 & echo $! >{mark}; wait"
    running = bench.start("run", "--runtime", describe(tmp_path, "slow", script, model="slow"))
    pid = wait_until(lambda: mark.exists() and mark.read_text().strip())
    running.send_signal(signal.SIGINT)
    assert "nterrupted" in running.finish(expect=3, timeout=60).text
    command_line = Path(f"/proc/{pid}/cmdline")
    wait_until(lambda: not command_line.exists() or not command_line.read_bytes())


def test_outputs_are_judged_at_every_launch(tmp_path):
    np.save(tmp_path / "zeros.npy", np.zeros((4, 2, 2), np.float32))
    once = f"[ -e {tmp_path}/ran ] || cp $1 y.bin; touch {tmp_path}/ran"
    scripts = {
        "right": ("cp $1 y.bin", "y.bin"),
        "wrong": (f"cp {tmp_path}/zeros.npy y.npy", "y.npy"),
        "short": ("echo >y.bin", "y.bin"),
        "stale": (once, "y.bin"),
    }
    files = [
        describe(tmp_path, name, f"{script}; echo took 1 ms", arguments=["{input}"], outputs=output)
        for name, (script, output) in scripts.items()
    ]
    rows = results([save_maximum(tmp_path / "copy.onnx")], files)
    assert (rows["right"].status, rows["right"].max_rel_error) == ("ok", 0)
    assert (rows["wrong"].status, rows["wrong"].max_rel_error) == ("wrong", 1)
    assert rows["short"].status == "failed" and "wrote 1 bytes" in rows["short"].reason
    assert rows["stale"].status == "failed" and "did not write y.bin" in rows["stale"].reason


def test_a_total_is_divided_by_the_inferences(tmp_path):
    keys = {"arguments": ["{all_runs}"], "time_is_total": True, "time_unit": "us", "model": "sum"}
    path = describe(tmp_path, "sum", "echo took $(($1 * 2000)) ms", **keys)
    assert results([], [path])["sum"].median_ms == pytest.approx(2)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"binary": "absent"}, "cannot read .*absent .`binary`"),
        ({"files": ["."]}, "Is a directory"),
        ({"argumnets": []}, "Did you mean `arguments`"),
        ({"arguments": "--all in one"}, "`arguments`: Input should be a valid list"),
        ({"arguments": ["{threads}"]}, "nothing fills {threads}"),
        ({"time_pattern": "took"}, "exactly one group"),
        ({"time_pattern": "took ("}, "not a regular expression"),
        ({"env": {"A;B": "1"}}, "`env"),
        ({"name": "builtin"}, "is taken"),
        ({"preset": "tvm"}, "takes executorch, litert, ncnn"),
        ({"preset": "litert"}, "`model` must name the .tflite"),
    ],
)
def test_a_bad_file_is_refused_before_any_device(tmp_path, keys, message):
    path = describe(tmp_path, "mine", "", **keys)
    with pytest.raises(InputError, match=message):
        preflight(options([save_conv(tmp_path / "conv.onnx")], [path]))


def test_a_whole_file_is_not_timed_against_a_part_of_it(tmp_path):
    (model := tmp_path / "net.tflite").write_bytes(classifier().content())
    path = describe(tmp_path, "mine", "", preset="litert")
    assert preflight(options([model], [path])).programs[0][0].model == model
    with pytest.raises(InputError, match=r"the whole \.tflite file"):
        preflight(options([model], [path], outputs=("pooled",)))


def test_one_model_file_is_not_set_against_several_models_or_sizes(tmp_path):
    path = describe(tmp_path, "mine", "", model="mine")
    models = [save_conv(tmp_path / f"{name}.onnx", (1, 3, "h", "w")) for name in "ab"]
    sweep = tuple({"x": (1, 3, side, side)} for side in (4, 8))
    with pytest.raises(InputError, match="names one model, but the run has 2"):
        preflight(options(models, [path], shapes=sweep[:1]))
    with pytest.raises(InputError, match="cannot follow a sweep"):
        preflight(options(models[:1], [path], shapes=sweep))


def test_a_sweep_takes_turns_in_one_process_and_tells_the_program_each_shape(tmp_path):
    path = describe(tmp_path, "sides", "echo took ${1##*x} ms", arguments=["{shape}"])
    model = save_conv(tmp_path / "conv.onnx", (1, 3, "h", "w"))
    sweep = tuple({"x": (1, 3, side, side)} for side in (4, 8))
    run = measure(options([model], ["builtin", path], shapes=sweep)).run
    assert run.results.query("runtime == 'sides'")["median_ms"].tolist() == [4, 8]
    assert run.results["group"].tolist() == [0, 0, 1, 1] and set(run.samples["process"]) == {0}
    assert set(run.samples.groupby("round")["position"].nunique()) == {4}
