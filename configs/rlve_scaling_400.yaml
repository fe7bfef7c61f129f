# RLVE's scaling study on the authors' 400 environments, with their test set.
# Needs what rlve_8gpu does, the bridges extra and `--allow executing`. Only rehearsed.
# The test set holds a verifier that calls eval, so:
#   GYM_CORE_RLVE_PATH=RLVE gym-core --allow executing train rlve_scaling_400
extends: rlve_8gpu
environments: [rlve/set_400]
eval: {every: 100, benchmark: rlve/held_out/test, problems: null, levels: null}
