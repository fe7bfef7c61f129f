"""What turns a one-turn environment into a task for an agent: tools, or the user's own program.

`toolbox` plays a question with tools as an episode. An `agent` starts a `program` for each rollout,
in a `process` under a `supervisor`. The `server` takes the program's calls, and `completions` reads
and answers them.
"""
