"""One model's contest: who takes part, how each is started, and whether its answers are right."""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from backend.errors import InputError, ToolError, UnsupportedError
from backend.gpu import Gpu
from backend.onnx_import import Model
from backend.recipe import Recipe
from benchmarks.litert_peer import LITERT
from benchmarks.ncnn_peer import NCNN
from benchmarks.peer_process import Arrays, Infer, Job, Peer, PeerProcess
from benchmarks.webgpu_peer import WEBGPU
from harness.accuracy import DEFAULT_BUDGET, Reference
from harness.accuracy.metrics import max_rel_error
from harness.models import model_inputs

PEERS = {peer.name: peer for peer in (NCNN, WEBGPU, LITERT)}


@dataclass
class Entrant:
    peer: Peer | None  # None for us
    precision: str
    setting: str  # ours is a storage
    rounds: list[float] = field(default_factory=list)  # the median of each, in ms
    figures: dict[str, float] = field(default_factory=dict)  # of startup
    answers: dict[bytes, list[np.ndarray]] = field(default_factory=dict)  # each distinct one
    error: float = 0.0
    failure: str = ""

    @property
    def engine(self) -> str:
        return self.peer.name if self.peer else "vkbench"

    @property
    def median_ms(self) -> float:
        return float(np.median(self.rounds))

    @property
    def label(self) -> str:
        return f"{self.engine} {self.precision} {self.setting}"

    def variant(self, gpu: Gpu, workgroup: int) -> Recipe:
        tiling = "optimal" if self.setting == "texture" else "n/a"
        return Recipe(gpu, self.precision, self.setting, workgroup, tiling)

    def answered(self, outputs: list[np.ndarray]) -> None:
        self.answers[b"".join(output.tobytes() for output in outputs)] = outputs

    @contextmanager
    def may_fail(self) -> Iterator[None]:
        try:
            yield
        except (InputError, ToolError, UnsupportedError) as error:
            self.failure = str(error)


class Contest(ExitStack):
    def __init__(self, typed: str, model: Model, gpu: Gpu, options: argparse.Namespace) -> None:
        super().__init__()
        self.typed, self.model, self.gpu, self.options = typed, model, gpu, options
        self.inputs: Arrays = model_inputs(model, options.input)
        self.entrants: list[Entrant] = []
        for precision in options.precision:
            self.entrants += [Entrant(None, precision, storage) for storage in options.storage]
            for peer in (PEERS[name] for name in options.peers):
                if precision in peer.precisions and typed.endswith(peer.suffix):
                    self.entrants += [Entrant(peer, precision, s) for s in peer.settings]

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.model, self.inputs)

    def new_folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    def job(self, entrant: Entrant) -> Job:
        path, how = self.model.path, (entrant.precision, entrant.setting)
        if entrant.peer:
            path = entrant.peer.write(self.model, self.new_folder(), *how) or Path(self.typed)
        return Job(path, *how, self.gpu, self.inputs, self.model.outputs)

    def spawn(
        self,
        load: Callable[[Job], Infer],
        module: str,
        job: Job,
        environment: Mapping[str, str] | None = None,
    ) -> PeerProcess:
        process = PeerProcess(load, module, job, self.options.limit, environment)
        self.callback(process.close)
        return process

    def judge(self, entrant: Entrant) -> None:
        expected = self.reference.outputs
        for answer in entrant.answers.values():
            outputs = {
                port.name: array.reshape(port.shape)
                for port, array in zip(self.model.outputs, answer, strict=True)
            }
            errors = [max_rel_error(outputs[n].astype(float), expected[n]) for n in expected]
            entrant.error = float(np.max([entrant.error, *errors]))
            # The judge knows how our kernels round, so the peers are held only to the budget.
            if not entrant.error <= DEFAULT_BUDGET:
                entrant.failure = f"its error of {entrant.error:.1e} is past {DEFAULT_BUDGET:g}"
            elif not entrant.peer:
                accuracy = self.reference.judge(outputs, entrant.precision)
                if accuracy.status == "wrong":
                    entrant.failure = f"wrong: {accuracy.reason}"
