"""An agent's program without a model: `scripted_agent.py SCRIPT [the client's arguments]`.

SCRIPT is JSON with a list of steps for each job, or for each `job:cycle`. Every start takes the next step, and prints
what Claude Code or Codex would, according to the arguments. What it was given is kept beside the script.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

script, arguments = Path(sys.argv[1]), sys.argv[2:]
client = "claude" if "stream-json" in arguments else "codex" if "exec" in arguments else "text"
steps, job = json.loads(script.read_text()), os.environ["CYCLEGATE_JOB"]
name = own if (own := f"{job}:{os.environ['CYCLEGATE_CYCLE']}") in steps else job
turn = len(list(script.parent.glob(f"{name}-*.json")))
step = steps[name][min(turn, len(steps[name]) - 1)]
given = {"arguments": arguments, "prompt": sys.stdin.read(), "env": dict(os.environ), "cwd": os.getcwd()}
(script.parent / f"{name}-{turn + 1}.json").write_text(json.dumps(given | {"files": sorted(os.listdir())}))
MODEL, TOKENS = step.get("model", "model-a"), step.get("tokens", 1_000)


def emit(**events):
    if client in events:
        print(events[client] if client == "text" else json.dumps(events[client]), flush=True)


def assistant(block):
    usage = {"input_tokens": TOKENS, "output_tokens": 0}
    message = {"id": "msg_1", "role": "assistant", "model": MODEL, "content": [block], "usage": usage}
    return {"type": "assistant", "message": message, "parent_tool_use_id": None}


def item(stage, **fields):
    return {"type": f"item.{stage}", "item": {"id": "item_1", **fields}}


def shell(command):
    use = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": command}}
    emit(claude=assistant(use), codex=item("started", type="command_execution", command=command, exit_code=None))
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    result = {
        "type": "tool_result",
        "tool_use_id": "toolu_1",
        "content": done.stdout,
        "is_error": bool(done.returncode),
    }
    emit(
        claude={"type": "user", "message": {"role": "user", "content": [result]}},
        codex=item("completed", type="command_execution", aggregated_output=done.stdout, exit_code=done.returncode),
    )


emit(
    claude={"type": "system", "subtype": "init", "model": "model-a", "claude_code_version": "2.1.0"},
    codex={"type": "thread.started", "thread_id": "thread-1"},
)
for path, text in step.get("write", {}).items():
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
for line in step.get("raw", []):
    print(line, flush=True)
for command in step.get("run", []):
    shell(command)
if "hang" in step:
    time.sleep(600)
if "exit" in step:
    print("out of memory", file=sys.stderr)
    sys.exit(step["exit"])
if error := step.get("provider"):
    emit(
        claude={"type": "result", "subtype": "success", "is_error": True, "result": error, "total_cost_usd": 0},
        codex={"type": "turn.failed", "error": {"message": error}},
    )
    sys.exit(1)
said = step.get("say", "Done.") + (f"\n```json\n{json.dumps(step['json'], indent=1)}\n```" if "json" in step else "")
emit(
    claude=assistant({"type": "text", "text": said}),
    codex=item("completed", type="agent_message", text=said),
    text=said,
)
totals = {"total_cost_usd": step.get("cost", 0.25), "modelUsage": {MODEL: {"inputTokens": TOKENS, "outputTokens": 200}}}
emit(
    claude={"type": "result", "subtype": "success", "is_error": False, "result": said, **totals},
    codex={"type": "turn.completed", "usage": {"input_tokens": TOKENS, "cached_input_tokens": 0, "output_tokens": 200}},
)
