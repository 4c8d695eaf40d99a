"""A second Ray node on loopback, which `ray start` would move to the machine's outer address."""

import sys
import time

from ray._private.node import Node
from ray._private.parameter import RayParams


def main(head: str) -> None:
    settings = RayParams(
        gcs_address=head,
        node_ip_address=head.partition(":")[0],
        num_cpus=1,
        object_store_memory=500_000_000,
        min_worker_port=0,
        max_worker_port=0,
        dashboard_agent_listen_port=0,
    )
    node = Node(settings, head=False)
    while node.remaining_processes_alive():
        time.sleep(1)


if __name__ == "__main__":
    main(sys.argv[1])
