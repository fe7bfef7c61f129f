"""Release f0a82a6 ran this once, in this folder. Never run it with a later version."""

import json
import subprocess
import sys
from pathlib import Path

import gym_core


class Half(gym_core.Policy):
    """It is right on the rows whose answer is even."""

    def generate(self, requests, *, samples=1, temperature=0.0):
        said = (int(each.problem.answer) // 2 * 2 for each in requests)
        return [[gym_core.Reply(f"<answer>{n}</answer>", 3)] * samples for n in said]


def command(line):
    subprocess.run([sys.executable, "-m", "gym_core", *line.split()], check=True)


def steps(session, count):
    for _ in range(count):
        requests = session.draw(4)
        session.record(session.score_all(requests, Half().play(requests, samples=2)))
        session.end_step()
        yield [each.problem.question for each in requests]


if __name__ == "__main__":
    for name, numbers in (("rows", range(40)), ("test", range(37, 42))):
        rows = ({"question": f"What is {n} + 100?", "answer": str(n + 100)} for n in numbers)
        Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    command("train run.yaml --out run --set trainer.steps=2")
    command("train run.yaml --from run --out branch --set seed=1 --set trainer.steps=3")
    command("train run.yaml --out whole")
    command("sweep run.yaml --seeds 0 --set trainer.steps=1 --out sweep")
    command("eval --config run.yaml --out eval")
    with gym_core.OutsideRun("session.yaml", "outside") as run:
        run.evaluate(Half())
        drawn = list(steps(run, 2))
        run.evaluate(Half())
        state = run.state()
        drawn += steps(run, 2)
        run.finish(Half())
    Path("session.json").write_text(json.dumps({"state": state, "drawn": drawn}))
