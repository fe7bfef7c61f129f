# RLVE's scaling study on 256 environments.
# Needs what rlve_scaling_400 does. Only rehearsed.
extends: rlve_scaling_400
environments: [rlve/set_256]
