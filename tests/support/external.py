"""Sets up external agents for tests."""

import json

# Enough of an agent: it runs each command that the model asks for, until a reply has none.
CHAT_AGENT = """
import json, os, subprocess, urllib.request

tool = {"type": "function", "function": {"name": "sh", "parameters": {"type": "object"}}}
messages = [{"role": "user", "content": open(os.environ["PARAGONE_TASK_FILE"]).read()}]
while True:
    body = json.dumps({"model": "another-model", "messages": messages, "tools": [tool]}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as answer:
        messages.append(json.load(answer)["choices"][0]["message"])
    print("heard:", messages[-1]["content"], flush=True)
    if not messages[-1].get("tool_calls"):
        break
    for call in messages[-1]["tool_calls"]:
        output = subprocess.getoutput(json.loads(call["function"]["arguments"])["cmd"])
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output or "(nothing)"})
"""


def write_agent(folder, command="python3 /agent/main.py", more=""):
    """Defines the agent `mine` in the folder's settings."""
    (folder / "agents/mine").mkdir(parents=True, exist_ok=True)
    (folder / "agents/mine/main.py").write_text(CHAT_AGENT)
    table = f'[agents.mine]\nfolder = "agents/mine"\ncommand = {json.dumps(command)}\n'
    (folder / "paragone.toml").write_text(table + more)
