"""The one runner process that a device's variants share, started again when it has ended."""

from backend.errors import ToolError
from backend.runner.client import Runner
from harness.devices import Device


class SharedRunner:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._runner: Runner | None = None
        self._gone: ToolError | None = None

    def get(self) -> Runner:
        if self._gone:
            raise self._gone  # an unplugged phone is not waited for once for every variant
        if self._runner is None or not self._runner.alive:
            self.close()
            try:
                self._runner = self._device.start_runner()
                self._runner.probe()
            except ToolError as error:
                self._gone = error
                raise
        return self._runner

    def close(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            runner.close()
