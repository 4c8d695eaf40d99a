"""A second Ray node on loopback, which `ray start` would move to the machine's outer address."""

import sys
import time
from types import SimpleNamespace
from typing import Any

from ray.cluster_utils import Cluster


def main(head: str) -> None:
    cluster: Any = Cluster()
    # The head is another process, and joining it takes only its address.
    cluster.head_node = SimpleNamespace(gcs_address=head)
    node = cluster.add_node(
        wait=False,
        node_ip_address=head.partition(":")[0],
        object_store_memory=500_000_000,
        dashboard_agent_listen_port=0,
    )
    while node.remaining_processes_alive():
        time.sleep(1)


if __name__ == "__main__":
    main(sys.argv[1])
