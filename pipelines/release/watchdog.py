"""Marks a run as failed if the process that holds it is killed. Until then it imports nothing."""

import sys
from pathlib import Path

if __name__ == "__main__":
    root, run_id = Path(sys.argv[1]), sys.argv[2]
    sys.stdin.read()  # returns when the other end is gone
    if root.exists():
        from pipelines.release.runs import KILLED, end_run
        from siterisk.registry import open_registry
        from siterisk.workspace import Workspace

        with open_registry(Workspace(root)).calling(only_runs=True) as client:
            if client.get_run(run_id).info.status == "RUNNING":
                end_run(client, run_id, KILLED)
