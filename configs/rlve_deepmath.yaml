# RLVE's baseline: its recipe on a fixed data set, DeepMath-103K.
# Needs the vllm and datasets extras, 8 GPUs, a checkout of RLVE and the hub. Only rehearsed.
extends: rlve_8gpu
model: open-thoughts/OpenThinker3-1.5B
environments:
  - name: dataset
    id: deepmath
    settings: {path: zwhe99/DeepMath-103K, answer: final_answer, instruction: ""}
curriculum: static
eval: {levels: null}
