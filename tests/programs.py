"""Agents' programs, one for each habit, as `python programs.py NAME`. None imports gym_core."""

import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def post(body, key=None, path="/chat/completions"):
    headers = {"Authorization": f"Bearer {key or os.environ['OPENAI_API_KEY']}"}
    url = os.environ["OPENAI_BASE_URL"] + path
    with urllib.request.urlopen(
        urllib.request.Request(url, json.dumps(body).encode(), headers)
    ) as r:
        return json.load(r)["choices"][0]["message"]


def ask(text, **more):
    return post({"messages": [{"role": "user", "content": text}], **more})["content"]


def once(question):
    print(ask(question, temperature=1.9, max_tokens=1))


def signed(question):
    """It sends its own number in three calls at once, and fails unless each comes back."""
    marks = [f"{os.getpid()}-{n}" for n in range(3)]
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(ask, marks)) == marks
    print(ask(question))


def delegating(question):
    messages = [{"role": "user", "content": question}]
    messages.append(post({"messages": messages}))
    messages.append({"role": "user", "content": f"A helper says: {ask('Help me.')}"})
    print(post({"messages": messages})["content"])


def doubting(question):
    """It gives the first reply of three, of which the second is a sub-agent's."""
    messages = [{"role": "user", "content": question}]
    messages += [first := post({"messages": messages}), {"role": "user", "content": ask("1 2")}]
    post({"messages": messages})
    print(first["content"])


def streaming(question):
    from openai import OpenAI

    tools = [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}]
    client, messages = OpenAI(), [{"role": "user", "content": [{"type": "text", "text": "Call."}]}]
    (model,) = client.models.list()
    options = {"model": model.id, "stream_options": {"include_usage": True}}
    with client.chat.completions.stream(messages=messages, tools=tools, **options) as stream:
        done = stream.get_final_completion()
    (call,) = done.choices[0].message.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == ("f", {"x": 1})
    assert (done.choices[0].finish_reason, done.usage.completion_tokens) == ("tool_calls", 1)
    asked = [{"role": "user", "content": question}]
    for chunk in client.chat.completions.create(messages=asked, stream=True, stop="END", **options):
        print(*(choice.delta.content or "" for choice in chunk.choices), end="")


def wrong_key(question):
    try:
        post({"messages": [{"role": "user", "content": "?"}]}, key="sk-other")
    except urllib.error.HTTPError as error:
        if error.code == 401:
            once(question)


def flaky(question, file):
    if not Path(file).exists():
        Path(file).touch()
        sys.exit("not yet")
    once(question)


def leaving(question, file, then="exit"):
    """Its child has a session and variables of its own, as an MCP server does."""
    command = [sys.executable, "-c", "import time; time.sleep(600)"]
    Path(file).write_text(str(subprocess.Popen(command, start_new_session=True, env={}).pid))
    once(question)
    time.sleep(600 * (then == "hang"))


def failing(question, how, calls="1"):
    for _ in range(int(calls)):
        ask(question)
    match how:
        case "raise":
            raise KeyError("lost")
        case "hang":
            time.sleep(600)
        case "later":
            sys.exit(75)
        case "flood":
            while True:
                print("x" * 100_000)
        case "huge":
            ask("x" * 5_000_000)
        case "several":
            ask(question, n=2)
        case "responses":
            post({}, path="/responses")


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.stdin.read(), *sys.argv[2:])
