"""Runs a diffhub command with its workers as Slurm jobs. See docs/slurm.md."""

import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import click
import dask
import yaml
from dask.utils import parse_timedelta
from dask_jobqueue import SLURMCluster
from distributed import Client, Security

from dask_diffhub.cli.main import main as diffhub


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--jobs", type=click.IntRange(1), default=10, show_default=True, help="The most at one time.")
@click.option(
    "--config",
    type=click.File(),
    default=str(Path(__file__).with_name("jobqueue.yaml")),
    help="Dask's settings for a job.  [default: jobqueue.yaml beside this script]",
)
@click.argument("command", nargs=-1, required=True)
def main(jobs, config, command):
    """COMMAND is what follows `diffhub`, such as: run panel.csv --group sex --out out"""
    dask.config.update(dask.config.config, yaml.safe_load(config))
    with (
        # A scheduler runs the code of whoever reaches it, so it gets keys that only this user can read.
        tempfile.TemporaryDirectory(prefix=".diffhub-keys-", dir=Path.cwd()) as keys,
        SLURMCluster(
            security=keys_in(Path(keys)),
            scheduler_options={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster),
        adapting(cluster, jobs),
    ):
        diffhub(command, prog_name="diffhub")


def keys_in(folder):
    """TLS keys for this run, as files. The files of dask-jobqueue outlive a folder, and complain at exit."""
    made, key, certificate = Security.temporary(), folder / "key.pem", folder / "certificate.pem"
    key.write_text(made.tls_worker_key)
    certificate.write_text(made.tls_worker_cert)
    files = {"tls_ca_file": str(certificate)}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_key": str(key), f"tls_{role}_cert": str(certificate)}
    return Security(require_encryption=True, **files)


@contextmanager
def adapting(cluster, jobs):
    """Keeps up to so many jobs while there is work, and stops before the cluster closes."""
    adaptive, done = cluster.adapt(minimum_jobs=1, maximum_jobs=jobs), threading.Event()
    watcher = threading.Thread(target=drop_spent_jobs, args=(cluster, done))
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        adaptive.stop()


def drop_spent_jobs(cluster, done):
    """Dask goes on counting a job whose workers have retired or died, and so would never replace it."""
    # A worker that is only restarting comes back within this time.
    patience = parse_timedelta(dask.config.get("distributed.deploy.lost-worker-timeout"))
    last_seen = {}
    while not done.wait(1):
        workers = cluster.sync(worker_names, cluster)
        last_seen = {job: seen for job, seen in last_seen.items() if job in cluster.worker_spec}
        for job in list(cluster.worker_spec):
            if any(f"{name}-".startswith(f"{job}-") for name in workers):
                last_seen[job] = time.monotonic()
            elif job in last_seen and time.monotonic() - last_seen[job] > patience:
                del last_seen[job]
                cluster.sync(cluster.scale_down, [job])


async def worker_names(cluster):
    return [worker.name for worker in cluster.scheduler.workers.values()]


if __name__ == "__main__":
    main()
