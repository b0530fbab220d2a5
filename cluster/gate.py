"""A scheduler plugin that keeps one client's tasks off workers that run other project code.

Such workers would silently give other answers. They stay in the cluster, for its other users. This module
travels by value and imports nothing of ours, so the scheduler itself may run any version, or none.
"""

import asyncio
import sys
from collections.abc import Iterable
from typing import Any, TypedDict

import cloudpickle
from distributed import Scheduler, SchedulerPlugin
from distributed.protocol.serialize import deserialize
from distributed.scheduler import TaskState

_ANSWER_SECONDS = 0.5
_ASK_AGAIN_SECONDS = 1


class Census(TypedDict):
    """`ready` counts the workers that can take our tasks; `refused` maps names to the code they run."""

    ready: int
    refused: dict[str, str]


def _worker_version() -> str:
    try:
        from electorate.cluster.version import code_version

        return code_version()
    except Exception as error:
        return f"none ({error})"


class Gate(SchedulerPlugin):
    """Guards the tasks whose keys start with its name, and answers calls of that name with a Census.

    Dask does not queue a restricted task, but piles it on the worker that holds its inputs. So tasks are
    restricted only while some worker is refused or has yet to answer. A worker joins before it can be
    given tasks, which leaves no gap.
    """

    def __init__(self, name: str, client: str, version: str) -> None:
        self.name = name
        self._client = client
        self._version = version
        self._question = {"op": "run", "function": cloudpickle.dumps(_worker_version)}
        self._versions: dict[str, str] = {}
        self._questions: dict[str, asyncio.Task[None]] = {}
        # All tasks share this set. The name is no worker's: Dask reads an empty set as "anywhere".
        self._admitted = {name}
        self._restricting = False

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        scheduler.handlers[self.name] = self._census
        for worker in list(scheduler.workers):
            self.add_worker(scheduler, worker)

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        self._questions[worker] = asyncio.create_task(self._ask(worker))
        self._review()

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        if question := self._questions.pop(worker, None):
            question.cancel()
        self._versions.pop(worker, None)
        self._admitted.discard(worker)
        self._review()

    def update_graph(self, scheduler: Scheduler, *, tasks: list[Any], **_: Any) -> None:
        if self._restricting:
            for task in self._ours(tasks):
                task.worker_restrictions = self._admitted

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            for question in self._questions.values():
                question.cancel()
            del scheduler.handlers[self.name]
            scheduler.remove_plugin(self.name)

    async def _ask(self, worker: str) -> None:
        while not (
            answers := await self._scheduler.broadcast(
                msg=self._question, workers=[worker], on_error="ignore"
            )
        ):
            await asyncio.sleep(_ASK_AGAIN_SECONDS)
        answer = answers[worker]["result"]
        self._versions[worker] = deserialize(answer.header, answer.frames)
        if self._versions[worker] == self._version:
            self._admitted.add(worker)
        self._review()

    def _ours(self, keys: Iterable[Any]) -> list[TaskState]:
        return [self._scheduler.tasks[key] for key in keys if str(key).startswith(self.name)]

    def _review(self) -> None:
        """Set or lift the restrictions, and have the tasks that wait for a worker placed afresh."""
        self._restricting = not self._admitted.issuperset(self._scheduler.workers)
        tasks = self._ours(self._scheduler.tasks)
        for task in tasks:
            task.worker_restrictions = self._admitted if self._restricting else None
        # The queue ignores restrictions.
        stale = ("queued", "no-worker") if self._restricting else ("no-worker",)
        waiting = [task for task in reversed(tasks) if task.state in stale]
        self._scheduler.transitions({task.key: "released" for task in waiting}, self.name)

    async def _census(self) -> Census:
        if unanswered := [question for question in self._questions.values() if not question.done()]:
            await asyncio.wait(unanswered, timeout=_ANSWER_SECONDS)
        workers = self._scheduler.workers
        return {
            "ready": sum(worker.address in self._admitted for worker in self._scheduler.running),
            "refused": {
                str(workers[address].name): version
                for address, version in self._versions.items()
                if version != self._version and address in workers
            },
        }


cloudpickle.register_pickle_by_value(sys.modules[__name__])
