"""Two official Python MCP clients share a task, each with a watcher. Run `cargo build` first."""

import asyncio
import json
import os
import tempfile
import unittest

from mcp import Client, StdioServerParameters
from test_mcp import CONNECT, parsed


class Agent:
    def __init__(self, client, watcher):
        self.client, self.watcher, self.received = client, watcher, 0

    async def call(self, tool, **arguments):
        return parsed(await self.client.call_tool(tool, arguments))

    async def woken_mail(self):
        """Waits for the wake, then reads and resolves the one message behind it."""
        wake = json.loads(await asyncio.wait_for(self.watcher.stdout.readline(), 20))
        self.received += 1
        assert (wake["reason"], wake["total_messages_count"]) == ("mail", self.received)
        (message,) = (await self.call("get_messages"))["messages"]
        await self.call("resolve_messages", message_ids=[message["id"]])
        return message["content"]


class SharedTask(unittest.IsolatedAsyncioTestCase):
    async def test_each_step_wakes_the_agent_that_it_is_for(self):
        home = self.enterContext(tempfile.TemporaryDirectory())
        env = {"HOME": home, "PATH": os.environ["PATH"]}

        def flags(name):
            return ["--agent", name, "--journal", "team.db"]

        def server(name):
            args = ["mcp", "--tasks", "--mail", *flags(name)]
            return StdioServerParameters(
                command=str(CONNECT), args=args, env=env, cwd=home
            )

        async def watcher(name):
            watch = ["watch", "--json", "--interval", "1h", *flags(name)]
            process = await asyncio.create_subprocess_exec(
                CONNECT, *watch, env=env, cwd=home, stdout=asyncio.subprocess.PIPE
            )
            self.addAsyncCleanup(process.communicate)
            self.addCleanup(process.terminate)
            return process

        async with Client(server("ann")) as first, Client(server("bob")) as second:
            ann = Agent(first, await watcher("ann"))
            bob = Agent(second, await watcher("bob"))
            task = await ann.call("task_add", title="Fix the parser", paths=["src"])

            def act(agent, action, **arguments):
                return agent.call(
                    "task_update", id=task["id"], action=action, **arguments
                )

            self.assertEqual((await act(ann, "claim"))["holder"], "ann")
            self.assertEqual((await act(bob, "claim"))["code"], "task_claimed")
            await act(ann, "report", to="bob", text="It is the lexer.")
            self.assertIn("It is the lexer.", await bob.woken_mail())
            await act(ann, "offer", to="bob")
            self.assertIn("ann offers", await bob.woken_mail())
            self.assertEqual((await act(bob, "accept_offer"))["holder"], "bob")
            self.assertIn("bob accepted", await ann.woken_mail())
            await act(bob, "done", to="ann")
            self.assertIn("review", await ann.woken_mail())
            self.assertEqual((await act(bob, "accept"))["code"], "self_review")
            self.assertEqual((await act(ann, "accept"))["state"], "accepted")
            self.assertIn("accepted it", await bob.woken_mail())

            self.assertEqual((await bob.call("task_list"))["tasks"], [])
            kinds = [event["kind"] for event in (await bob.call("task_log"))["events"]]
            self.assertEqual(
                " ".join(kinds),
                "added claimed reported offered offer_accepted done accepted",
            )
