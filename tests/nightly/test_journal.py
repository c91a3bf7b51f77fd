import os
import random

import reports

KILLS = int(os.environ.get("STORE_KILLS", 10))
# Two suites write nights into one store until they are killed. Each prints the jobs that it kept.
KILLED_NIGHTS = """
import os, secrets, signal, sys, time
from pathlib import Path
from harness.nightly.journal import open_journal
from tests.reporting.invented import invent, three

root, run = Path("bench-results"), invent(three(), rounds=3)
for delay in sys.argv[1:]:
    writers = []
    for suite in "ab":
        if (pid := os.fork()) == 0:
            for _ in range(50):
                with open_journal(root, suite, "basis", fresh=False) as journal:
                    while len(journal.done) < 2:
                        name = run.results["job"] = secrets.token_hex(6)
                        journal.add(name, run)
                        os.write(1, f"{name}\\n".encode())
                    journal.finish()
            os._exit(0)
        writers.append(pid)
    time.sleep(float(delay))
    for pid in writers:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
for suite in "ab":
    with open_journal(root, suite, "basis", fresh=False) as journal:
        journal.finish()
"""


def test_killed_nights_store_each_finished_job_once_and_whole(bench, pytestconfig):
    rng = random.Random(0)
    delays = [rng.uniform(0, 0.4) for _ in range(KILLS)]
    writers = bench.python(KILLED_NIGHTS, *delays, env={"PYTHONPATH": pytestconfig.rootpath})
    kept = writers.finish().stdout.split()
    rows = reports.load(bench.results)["job"].value_counts()
    assert kept
    assert set(kept) <= set(rows.index)
    assert set(rows) == {3}
    assert len(reports.load(bench.results, table="samples")) == 27 * len(rows)
