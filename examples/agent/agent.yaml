model: Qwen/Qwen3-0.6B
plugins: [shop.py]
environments:
  - {name: shop, agent: {command: [python, agent.py, python, server.py]}}
curriculum: static
chat: {template_kwargs: {enable_thinking: false}}
eval: {problems: 32, levels: 0}
trainer: {kind: local, steps: 20, max_response_tokens: 128}
