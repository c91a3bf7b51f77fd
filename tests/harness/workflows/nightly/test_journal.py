import os
import random

import reports

KILLS = int(os.environ.get("STORE_KILLS", 10))
# Two suites write nights into one store until they are killed. Each prints the jobs that it kept.
KILLED_NIGHTS = """
import os, secrets, signal, sys, time
from dataclasses import replace
from pathlib import Path
from harness.workflows.nightly.journal import open_journal
from tests.reports.invented import invent, three

root, run = Path("bench-results"), invent(three(), rounds=3)


def night(suite):
    with open_journal(root, suite, "id", "basis", fresh=False) as journal:
        while len(journal.done) < 2:
            name = secrets.token_hex(6)
            journal.add(name, replace(run, results=run.results.assign(job=name)))
            os.write(1, f"{name}\\n".encode())
        journal.finish()


start = time.monotonic()
night("a")
length = time.monotonic() - start  # so that kills fall all over a night, however busy the machine
for share in sys.argv[1:]:
    writers, before = [], len(list(root.glob("runs/*")))
    for suite in "ab":
        if (pid := os.fork()) == 0:
            for _ in range(50):
                night(suite)
            os._exit(0)
        writers.append(pid)
    while len(list(root.glob("runs/*"))) == before:  # a busy machine may not have started them yet
        time.sleep(0.001)
    time.sleep(float(share) * length)
    for pid in writers:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
for suite in "ab":
    night(suite)
"""


def test_killed_nights_store_each_finished_job_once_and_whole(bench, pytestconfig):
    rng = random.Random(0)
    shares = [rng.uniform(0, 2) for _ in range(KILLS)]
    writers = bench.python(KILLED_NIGHTS, *shares, env={"PYTHONPATH": pytestconfig.rootpath})
    kept = writers.finish().stdout.split()
    rows = reports.load(bench.results)["job"].value_counts()
    assert len(kept) > 6
    assert set(kept) <= set(rows.index)
    assert set(rows) == {3}
    assert len(reports.load(bench.results, table="samples")) == 27 * len(rows)
