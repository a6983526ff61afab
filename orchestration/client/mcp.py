"""The MCP server, on the official SDK. Importing that takes most of a second, so nothing else may."""

import base64
from argparse import Namespace
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from orchestration.rules.errors import Problem
from orchestration.rules.roles import ROLES

from .api import Api
from .console import PASSED
from .tools import calling
from .tools.base import Picture
from .tools.packages import in_use

INSTRUCTIONS = (
    "Cyclegate holds each piece of work (a cycle) to a brief, runs its checks itself, and asks the operator once. "
    "Call `status` first. Open a cycle before you edit, stay inside its boundary, commit, then `submit`. "
    "Each result ends with the next step. Work is done only when the gate says accepted, and only a person can "
    "approve, waive or accept. Where a prompt names `cyclegate X`, use the tool X, or `read` or `act` with what=X."
)
VERSION = version("cyclegate")
Runner = Callable[[Callable[[], Any]], Awaitable[Any]]  # runs blocking code, in a context of its own


def server(connect: Callable[[], Api], roles: Callable[[], list[str]], run: Runner, *, remote: bool) -> Server[Any]:
    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=calling.schema(tool, remote=remote),
                annotations=types.ToolAnnotations(read_only_hint=tool.reads, open_world_hint=False),
            )
            for tool in calling.offered(await run(roles), await run(partial(in_use, connect, remote=remote)))
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        parts, failed = await run(partial(calling.call, params.name, params.arguments or {}, connect, remote=remote))
        return types.CallToolResult(content=[_block(part) for part in parts], is_error=failed)

    return Server(
        "cyclegate", version=VERSION, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


def _block(part: str | Picture) -> types.TextContent | types.ImageContent:
    if isinstance(part, str):
        return types.TextContent(text=part)
    return types.ImageContent(data=base64.b64encode(part.content).decode(), mime_type=part.media_type)


def local_server(role: str = "") -> Server[Any]:
    connect = partial(Api.of_this_folder, role)

    def roles() -> list[str]:
        try:
            return list(connect().call("get_caller")["roles"])
        except Problem:  # A client lists the tools once, and the server may be started later. It checks every call.
            return [role] if role else list(ROLES)

    return server(connect, roles, partial(anyio.to_thread.run_sync, abandon_on_cancel=True), remote=False)


def serve(args: Namespace) -> int:
    async def until_closed() -> None:
        served = local_server(args.role)
        async with stdio_server() as (reading, writing):
            await served.run(reading, writing, served.create_initialization_options())

    anyio.run(until_closed)
    return PASSED
