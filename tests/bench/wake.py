"""The official Python SDK's side of `cargo bench -- wake`. Its argument is the loopback server.

The first two lines read are the request bodies. The rest are as in `jobs.py`.
"""

import json
import sys

from agenttool import AgentTool
from agenttool.anthropic_adapter import AnthropicAdapter
from jobs import serve


class Encoder:
    """Stands where the provider's client would, and only writes the body as JSON."""

    def __init__(self):
        self.messages = self

    def create(self, **params):
        json.dumps(params).encode()
        return {"content": []}


client = AgentTool(api_key="at_bench", base_url=sys.argv[1])
adapter = AnthropicAdapter(Encoder(), client, disable_markup_parsing=True)
jobs = {"fetch the wake": lambda: client.wake.system("anthropic", refresh=True)}

for size in ("1 KiB", "1 MiB"):
    text = sys.stdin.readline()
    value = json.loads(text)
    jobs[f"wrap {size}, from JSON text"] = lambda text=text: adapter.messages.create(
        **json.loads(text)
    )
    jobs[f"wrap {size}, from a value"] = lambda value=value: adapter.messages.create(
        **value
    )

serve(jobs)
