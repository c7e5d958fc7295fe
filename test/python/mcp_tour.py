"""Prints what the official MCP client sees of a server, given as an address or as a command."""

import json
import os
import sys

import anyio
from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def show(work):
    try:
        print(json.dumps((await work).model_dump(mode="json", by_alias=True, exclude_none=True)))
    except Exception as error:
        print(json.dumps({"failed": str(error)}))


async def sample(context, params):
    return types.CreateMessageResult(model="m", role="assistant", content=types.TextContent(type="text", text="sampled"))


async def tour(client):
    roots_asked = anyio.Event()
    progress = []

    async def list_roots(context):
        roots_asked.set()
        return types.ListRootsResult(roots=[])

    async def note(done, total, message):
        progress.append([done, total])

    async with ClientSession(*client[:2], sampling_callback=sample, list_roots_callback=list_roots) as session:
        await show(session.initialize())
        await roots_asked.wait()
        await show(session.list_tools())
        await show(session.list_prompts())
        await show(session.get_prompt("simple-prompt"))
        await show(session.list_resources())
        await show(session.read_resource("demo://missing"))
        await show(session.call_tool("echo", {"message": "line\nbreak \u2028 é"}))
        await show(session.call_tool("get-sum", {"a": 2**63 + 1, "b": 1.0}))
        await show(session.call_tool("get-structured-content", {"location": "Chicago"}))
        await show(session.call_tool("get-tiny-image", {}))
        await show(session.call_tool("no-such-tool", {}))
        await show(session.call_tool("trigger-sampling-request", {"prompt": "Hi"}))
        long = "trigger-long-running-operation"
        await show(session.call_tool(long, {"duration": 0.6, "steps": 3}, progress_callback=note))
        print(json.dumps({"progress": progress[0]}))
        with anyio.CancelScope() as scope:

            async def give_up(done, total, message):
                scope.cancel()

            await session.call_tool(long, {"duration": 1, "steps": 4}, progress_callback=give_up)
        print(json.dumps({"cancelled": scope.cancelled_caught}))
        # The server may finish the cancelled call, and version 1 fails on a message that comes after it has closed.
        await show(session.call_tool(long, {"duration": 2, "steps": 1}))
        await show(session.send_ping())


async def main(command, *args):
    server = StdioServerParameters(command=command, args=list(args), env=dict(os.environ))
    async with streamable_http_client(command) if command.startswith("http:") else stdio_client(server) as client:
        await tour(client)


anyio.run(main, *sys.argv[1:])
