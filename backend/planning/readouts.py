"""Makes a plan give out its layers' values too, with its fusion and memory left as they are."""

from collections.abc import Collection
from dataclasses import replace
from itertools import groupby

from backend.plan import Binding, Buffer, Dispatch, Plan, Port


def exposing(plan: Plan, names: Collection[str], stop_after: int | None = None) -> Plan:
    """The plan with these of its model's tensors as further outputs, each copied when it is made.

    With `stop_after`, the plan ends at that layer, and its only outputs are `names`, which are
    copied last. That leaves every real dispatch and barrier undisturbed.
    """
    resources, outputs = list(plan.resources), list(plan.outputs)
    pipelines = {pipeline: index for index, pipeline in enumerate(plan.pipelines)}
    copies: dict[int, list[Dispatch]] = {}  # by the layer that they follow
    for readout in {it.name: it for it in reversed(plan.readouts) if it.name in names}.values():
        meta = Binding(len(resources), 0, len(readout.meta))
        port = Binding(len(resources) + 1, 0, readout.size)
        resources += [Buffer(meta.size, content=readout.meta), Buffer(port.size, "readback")]
        outputs.append(Port(readout.name, readout.shape, readout.dtype, port.resource))
        pipeline = pipelines.setdefault(readout.pipeline, len(pipelines))
        copies[readout.dispatches[0].layer] = [
            replace(one, pipeline=pipeline, bindings=(meta, port, *one.bindings), barrier=True)
            for one in readout.dispatches
        ]

    dispatches: list[Dispatch] = []
    if stop_after is None:
        for layer, (first, *rest) in groupby(plan.dispatches, lambda dispatch: dispatch.layer):
            # This layer may overwrite the value that is being copied, so it waits for the copy.
            dispatches += [replace(first, barrier=first.barrier or layer - 1 in copies), *rest]
            dispatches += copies.get(layer, [])
    else:
        outputs = [port for port in outputs if port.name in names]
        ports = {port.resource for port in outputs}
        dispatches += [one for one in plan.dispatches if one.layer <= stop_after]
        dispatches += [one for layer in copies.values() for one in layer]
        last = (one for one in plan.dispatches if one.bindings[1].resource in ports)
        dispatches += [replace(one, barrier=True) for one in last]
    return replace(
        plan,
        resources=tuple(resources),
        pipelines=tuple(pipelines),
        dispatches=tuple(dispatches),
        outputs=tuple(outputs),
    )
