# RLVE's scaling study on 4 environments.
# Needs what rlve_scaling_400 does. Only rehearsed.
extends: rlve_scaling_400
environments: [rlve/set_4]
