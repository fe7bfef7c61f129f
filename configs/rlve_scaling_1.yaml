# RLVE's scaling study on 1 environment.
# Needs what rlve_scaling_400 does. Only rehearsed.
extends: rlve_scaling_400
environments: [rlve/set_1]
