"""Keeps workers on the GPU, and replaces one when a kernel faults or hangs."""
import importlib
import multiprocessing
import os
import queue
import traceback
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from .records import BenchError, Entry, Problem, Row

START_SECONDS, COMPILE_SECONDS = 120, 600


@dataclass
class Step:
    """What the worker is about to try, and how long that may take."""
    # Empty if no one contender would be to blame.
    contender: str
    seconds: float


def work(module: str, pipe: Connection, lock: Path) -> None:
    try:
        importlib.import_module(module, __package__).serve(pipe, lock)
    except BenchError as error:
        pipe.send(error)
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        pipe.send(BenchError(f"{os.path.basename(where.filename)}:{where.lineno}: {error!r}"))


class Worker:
    """A process that runs a module's `serve`. No other process imports PyTorch."""

    def __init__(self, module: str, lock: Path) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=work, args=(module, theirs, lock))
        self.process.start()
        theirs.close()

    def send(self, problem: Problem) -> None:
        try:
            self.pipe.send(problem)
        except ConnectionError:
            pass  # It has left its reason in the pipe.

    def receive(self, seconds: float) -> object:
        if not self.pipe.poll(seconds):
            raise BenchError(f"hung for {seconds} s")
        try:
            message = self.pipe.recv()
        except (EOFError, ConnectionError) as error:
            raise BenchError("the worker died") from error
        if isinstance(message, BenchError):
            raise message
        return message

    def stop(self) -> None:
        self.process.kill()
        self.process.join(30)


class Precompiler:
    """Compiles the peers of several problems at once, into the cache that the timing reads."""

    def __init__(self, count: int, lock: Path) -> None:
        self.lock = lock
        self.workers = [Worker(".inductor", lock) for _ in range(count)]
        self.idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        for index in range(count):
            self.idle.put(index)
        self.threads = ThreadPoolExecutor(max(count, 1))
        self.is_stopping = False

    def __enter__(self) -> "Precompiler":
        return self

    def __exit__(self, *exception: object) -> None:
        self.is_stopping = True
        self.threads.shutdown(wait=False, cancel_futures=True)
        for worker in self.workers:
            worker.stop()
        self.threads.shutdown()

    def submit(self, problem: Problem) -> Future[Problem]:
        if self.workers and problem.may_compile_peers() and problem.launch_plan():
            return self.threads.submit(self.compile, problem)
        ready: Future[Problem] = Future()
        ready.set_result(problem)
        return ready

    def compile(self, problem: Problem) -> Problem:
        index = self.idle.get()
        try:
            self.workers[index].send(problem)
            failures = self.workers[index].receive(COMPILE_SECONDS)
            assert isinstance(failures, dict)
            problem.lost_peers |= failures
        except BenchError:
            # The timing worker tries for itself, and knows which peer to blame.
            if not self.is_stopping:
                self.workers[index].stop()
                self.workers[index] = Worker(".inductor", self.lock)
        self.idle.put(index)
        return problem


class Supervisor:
    def __init__(self, is_idle: bool, lock: Path) -> None:
        """An idle one starts no worker, and measures nothing."""
        self.machine, self.lock = "", lock
        # The spare imports PyTorch ahead of need, and opens the GPU only with its first problem.
        self.workers = [] if is_idle else [Worker(".worker", lock) for _ in range(2)]

    def __enter__(self) -> "Supervisor":
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self.workers:
            worker.stop()

    def measure(self, problem: Problem) -> Row:
        """A contender that takes the worker down is dropped, and the rest start again."""
        ours = [variant.entry for variant in problem.variants]
        while self.workers and not all(entry.failure for entry in ours):
            worker, step = self.workers[0], Step("", START_SECONDS)
            try:
                worker.send(problem)
                while not isinstance(message := worker.receive(step.seconds), Row):
                    if isinstance(message, Step):
                        step = message
                    else:
                        self.machine = str(message)
                message.peers += [Entry(name, failure=why)
                                  for name, why in problem.lost_peers.items()]
                return message
            except BenchError as error:
                if not self.machine:
                    raise
                blamed = [entry for entry in ours if step.contender in ("", entry.name)]
                for entry in blamed:
                    entry.failure = entry.failure or str(error)
                if not blamed:
                    problem.lost_peers[step.contender] = str(error)
                self.workers.pop(0).stop()
                self.workers.append(Worker(".worker", self.lock))
        return Row(problem.name, problem.group, ours, source=problem.source())
