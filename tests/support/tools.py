"""The official MCP client, for tests that are not async, and hook events."""

import contextlib
import os
from unittest import mock

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from orchestration.client import mcp


class Tools:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def listed(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def start(self, name, /, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, name, arguments)

    def result(self, name, /, **arguments):
        return self.start(name, **arguments).result()

    def __call__(self, name, /, **arguments):
        result = self.result(name, **arguments)
        assert not result.is_error, text(result)
        return text(result)

    def refused(self, name, /, **arguments):
        result = self.result(name, **arguments)
        assert result.is_error, text(result)
        return text(result)


def edit(repo, path, tool="Write"):
    """A PreToolUse event, as Claude Code sends it."""
    about = {"session_id": "one", "cwd": str(repo.path), "permission_mode": "default", "tool_use_id": "toolu_1"}
    given = {"notebook_path" if tool == "NotebookEdit" else "file_path": str(repo.path / path)}
    return about | {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": given}


def text(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


@contextlib.contextmanager
def _opened(target, **options):
    with start_blocking_portal() as portal:
        opening = portal.wrap_async_context_manager(Client(target, **options))
        try:
            yield Tools(portal, opening.__enter__())
        finally:
            opening.__exit__(None, None, None)  # or a failed assertion would come out in nested exception groups


@contextlib.contextmanager
def inline_tools(agent):
    """The stdio server's tools, on the in-process fixtures."""
    with (
        mock.patch.dict(os.environ, {"CYCLEGATE_TOKEN": agent.token}),
        contextlib.chdir(agent.repo.path),
        _opened(mcp.local_server()) as tools,
    ):
        yield tools


def stdio_tools(server, directory, *args):
    """With the connection that is saved for the repository."""
    return _opened(StdioServerParameters(command=server.program, args=["mcp", *args], env=server.env, cwd=directory))


def http_tools(server, token, **options):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False)
    return _opened(streamable_http_client(f"{server.url}/mcp", http_client=http), **options)
