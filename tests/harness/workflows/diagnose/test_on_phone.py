"""One fault on a virtual phone. `python -m benchmarks.diagnosis faults` tries each of them."""

from tests.harness.workflows.diagnose.faults import FAULTS
from tests.harness.workflows.diagnose.journey import journey


def test_a_fault_is_located_named_cured_and_reproduced(bench, lab, phone):
    found = journey(bench, lab, phone, FAULTS["+0.5 on half convolutions"])
    assert "0.5 too high" in found["first_bad"]["detail"]
    assert found["workaround"]["time"]["ratio"] > 0
