"""A Dask cluster inside the lab's private network, started with TLS as docs/nightly.md says."""

import subprocess

ADDRESS = "tls://127.0.0.1:8786"
CERTIFICATE = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=lab -out lab.crt"


def start_cluster(bench, lab, phones):
    """Each phone moves to an adb server and a worker of its own, as if to another host."""
    command = [*CERTIFICATE.split(), "-keyout", "lab.key"]
    subprocess.run(command, cwd=bench.folder, check=True, capture_output=True)
    tls = {"CA_FILE": "lab.crt"}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        tls |= {f"{role}__CERT": "lab.crt", f"{role}__KEY": "lab.key"}
    env = {f"DASK_DISTRIBUTED__COMM__TLS__{key}": bench.folder / tls[key] for key in tls}
    env["DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION"] = "True"

    def dask(*arguments, **more):
        code = "from dask.cli import run_cli; run_cli()"
        no_http = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        return bench.python(code, *arguments, *no_http, env=env | more)

    dask("scheduler", "--host", ADDRESS)
    workers = []
    for phone in phones:
        port = lab.move_to_own_server(phone)
        options = ("--nthreads", "4", "--no-nanny")
        workers.append(dask("worker", ADDRESS, *options, ANDROID_ADB_SERVER_PORT=port))
    for worker in workers:
        assert any("Registered to" in line for line in worker.stderr), "the worker has ended"
    return ADDRESS, env, workers
