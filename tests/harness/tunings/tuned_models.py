"""A model with few candidates, and ways to tune and run it without the cost of a new process."""

from dataclasses import replace

from harness.devices import Host
from harness.preflight import preflight
from harness.request.parsing import make_options
from harness.session.session import open_session
from harness.support.progress import Line
from harness.workflows.tune import tuner
from tests import strict_driver
from tests.backend.graphs import save_model


def save_two_layers(path, width):
    """Searches are kept by their layers' shapes, so each test takes a width of its own."""
    return save_model(
        path,
        "a = Conv<group=4>(x, wa); y = Conv<group=4>(a, wy)",
        x=(1, 4, 1, width),
        wa=(4, 1, 1, 3),
        wy=(4, 1, 1, 2),
    )


def use_driver(monkeypatch, folder, gpu, **settings):
    for name, value in strict_driver.install(folder / "driver", gpu, **settings).items():
        monkeypatch.setenv(name, value)


def options_for(model, profile="pixel10", **axes):
    given = {"quick": True, "untuned": True, "device": "host", "profile": profile}
    return make_options("run", [model], given | axes)


def tune(options, folder, seconds=300, fresh=True):
    options = replace(options, tunings=folder, search_s=seconds, fresh=fresh)
    return tuner.tune(options, Line()).results


def prepare(options):
    """The session, workload and variants that a run with these options starts from."""
    (workload,) = preflight(options).workloads
    with open_session(Host(), options, Line()) as session:
        return session, workload, session.recipes(workload.model)
