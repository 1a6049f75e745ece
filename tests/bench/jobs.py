"""Runs jobs for `python.rs`."""

import sys


def serve(jobs):
    """Each line read is a count and a job's name. The job runs that often, then `done` is written."""
    for line in sys.stdin:
        count, name = line.strip().split(" ", 1)
        job = jobs[name]
        for _ in range(int(count)):
            job()
        print("done", flush=True)
