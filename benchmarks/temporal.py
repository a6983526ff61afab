"""A Temporal development server on loopback, on a SQLite file in WAL mode, with a worker in a process of its own."""

import asyncio
import os
import subprocess
import sys
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from temporalio import workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from tests.support.server import free_port

QUEUE = "approvals"
WAYS = ("update", "signal")


@workflow.defn
class Approval:
    def __init__(self) -> None:
        self.outcome = ""

    @workflow.run
    async def run(self) -> str:
        await workflow.wait_condition(lambda: bool(self.outcome))
        return self.outcome

    @workflow.update
    def update(self, outcome: str) -> None:
        self.outcome = outcome

    @workflow.signal
    def signal(self, outcome: str) -> None:
        self.outcome = outcome

    @workflow.query
    def waiting(self) -> bool:
        return not self.outcome


async def connect(address: str) -> Client:
    deadline = time.monotonic() + 60
    while True:
        try:
            client = await Client.connect(address)
            await client.count_workflows()  # Its namespace comes a moment after its port.
            return client
        except Exception:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.2)


@asynccontextmanager
async def running(program: str, folder: Path) -> AsyncIterator[Client]:
    port = free_port()
    address = f"127.0.0.1:{port}"
    server = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    server += ["--db-filename", str(folder / "temporal.db"), "--sqlite-pragma", "journal_mode=WAL"]
    server += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
    env = os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with ExitStack() as stack:
        log = stack.enter_context((folder / "temporal.log").open("w"))
        for command in (server, [sys.executable, "-m", __spec__.name, address]):
            process = stack.enter_context(subprocess.Popen(command, env=env, stdout=log, stderr=log))
            stack.callback(process.terminate)
        yield await connect(address)


async def approve(client: Client, way: str, pending: int, pause: float) -> float:
    """Milliseconds from the first decision sent until the last waiting client has its result."""
    handles = [await client.start_workflow(Approval.run, id=uuid.uuid4().hex, task_queue=QUEUE) for _ in range(pending)]
    assert all([await handle.query(Approval.waiting) for handle in handles])
    results = asyncio.gather(*(handle.result() for handle in handles))
    await asyncio.sleep(pause)
    started = time.perf_counter()
    sent = asyncio.gather(*((h.execute_update if way == "update" else h.signal)(way, "approve") for h in handles))
    outcomes = await results
    took = time.perf_counter() - started
    await sent
    assert outcomes == ["approve"] * pending
    return took * 1000


async def work(address: str) -> None:
    client = await connect(address)
    await Worker(client, task_queue=QUEUE, workflows=[Approval], workflow_runner=UnsandboxedWorkflowRunner()).run()


if __name__ == "__main__":
    asyncio.run(work(sys.argv[1]))
