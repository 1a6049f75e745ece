"""Drives `connect mcp` with the official Python MCP client. Run `cargo build` first."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from mcp import Client, StdioServerParameters

TARGET = os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target")
CONNECT = Path(TARGET).resolve() / "debug" / "connect"


def parsed(result):
    (block,) = result.content
    return json.loads(block.text)


class RealClient(unittest.IsolatedAsyncioTestCase):
    def installed_server(self):
        """The server exactly as `install` describes it to a host."""
        home = self.enterContext(tempfile.TemporaryDirectory())
        project = Path(home, "my project")
        project.mkdir()
        env = {"HOME": home, "PATH": os.environ["PATH"]}
        install = [CONNECT, "install", "--harness", "claude-code"]
        subprocess.run(install, cwd=project, env=env, check=True, capture_output=True)
        entry = json.loads((project / ".mcp.json").read_text())["mcpServers"]["connect"]
        return StdioServerParameters(
            command=entry["command"], args=entry["args"], env=env, cwd=home
        )

    async def use_every_tool(self, mode, revision):
        async with Client(self.installed_server(), mode=mode) as client:
            self.assertEqual(client.protocol_version, revision)
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            self.assertEqual(len(tools), 8)
            self.assertTrue(tools["local_context_read"].annotations.read_only_hint)
            self.assertTrue(tools["local_handoff_save"].annotations.destructive_hint)

            status = parsed(await client.call_tool("local_context_status"))
            digests = {note["id"]: note["sha256"] for note in status["sources"]}
            for slot in ("handoff", "memory"):
                save = {
                    "text": f"Saved {slot} \U0001f331",
                    "expected_sha256": digests[slot],
                }
                receipt = parsed(await client.call_tool(f"local_{slot}_save", save))
                self.assertEqual(receipt["previous_sha256"], digests[slot])
                again = await client.call_tool(f"local_{slot}_save", save)
                self.assertTrue(again.is_error)
                self.assertEqual(parsed(again)["code"], "write_conflict")
            await client.call_tool(
                "local_note_append", {"slot": "memory", "text": "More."}
            )

            notes = parsed(await client.call_tool("local_context_read"))["sources"]
            self.assertEqual(notes[0]["content"], "Saved handoff \U0001f331")
            for name, arguments in [
                ("local_note_read", {"slot": "memory"}),
                ("context_read", {}),
            ]:
                (block,) = (await client.call_tool(name, arguments)).content
                self.assertIn("Saved memory \U0001f331\nMore.", block.text)

    async def test_with_the_handshake(self):
        await self.use_every_tool("legacy", "2025-11-25")

    async def test_with_discovery(self):
        await self.use_every_tool("auto", "2026-07-28")
