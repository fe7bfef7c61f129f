# RLVE's recipe on 4 nodes of 8 GPUs.
# Needs what rlve_8gpu does, and a Ray cluster. Only rehearsed.
# Start it on a node of the running cluster, in a folder that all the nodes share.
extends: rlve_8gpu
trainer: {address: auto, nodes: 4}
