"""The one runner process that a device's variants share, started again when it has ended."""

from backend.errors import ToolError
from backend.probes import precision as precision_probe
from backend.runner.client import Runner
from harness.devices import Device


class SharedRunner:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._runner: Runner | None = None
        self._gone: ToolError | None = None

    def get(self) -> Runner:
        """A device that is unplugged, or hangs on anything, is not waited for once a variant."""
        if self._gone:
            raise self._gone
        if self._runner and self._runner.alive:
            return self._runner
        after_fault = self._runner is not None
        self.close()
        try:
            self._runner = self._device.start_runner()
            self._runner.probe()
            if after_fault:
                computes_in_half(self._runner, "fp32")  # as the least that a GPU can be asked
        except ToolError as error:
            self._gone = error
            raise
        return self._runner

    def close(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            runner.close()


def computes_in_half(runner: Runner, precision: str) -> bool | None:
    plan = precision_probe.probe_plan(precision, runner.probe())
    loaded = runner.load(plan, precision_probe.PROBE_INPUTS)
    outputs = loaded.run(1).outputs[0]
    loaded.unload()
    return precision_probe.computed_in_half(outputs)
