"""Some of ONNX's own node tests: the types and ops that the table of cases cannot cover."""

from pathlib import Path

from backend.op_table import op_table
from benchmarks.onnx_conformance import node_tests, run_case
from tests.backend.graphs import variant

CHOSEN = (
    *("add_bcast", "and_bcast4v3d", "argmax_keepdims_example_select_last_index", "attention_4d"),
    *("cast_FLOAT_to_FLOAT16", "cast_FLOAT16_to_FLOAT", "clip_default_int8_min", "equal_uint8"),
    *("expm1_small_inputs_float32", "log1p_small_inputs_float32", "gather_negative_indices"),
    *("sub_int16", "mul_uint16", "div_uint32", "bitshift_right_int8", "lstm_batchwise"),
    *("mod_mixed_sign_int64", "max_int32"),
    *("reduce_max_bool_inputs", "rotary_embedding", "where_long_example"),
)


def test_onnx_node_cases(engine):
    cases = list(node_tests(f"^test_({'|'.join(CHOSEN)})$"))
    verdicts = {case.name: run_case(engine.runner, case, variant()) for case in cases}
    assert verdicts == {f"test_{name}": ("passed", "") for name in CHOSEN}


def test_the_docs_list_the_ops_that_the_code_has():
    assert (Path(__file__).parents[2] / "docs/ops.md").read_text() == op_table()
