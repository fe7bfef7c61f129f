"""Run a command beside a Ray cluster of two nodes on loopback, started under the guard.

`ADDRESS` in its arguments becomes the cluster's.
"""

import subprocess
import sys

import loopback
from gym_core_verl import guard

if __name__ == "__main__":
    assert loopback.isolated()
    with guard.private_home() as variables, guard.environment(variables):
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 3, "resources": {"TPU": 0}}
        cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
        try:
            cluster.add_node(**node)
            commands = " ".join(sys.argv[1:]).replace("ADDRESS", cluster.address)
            sys.exit(subprocess.run(commands, shell=True).returncode)
        finally:
            cluster.shutdown()
