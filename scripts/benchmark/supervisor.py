"""Keeps a worker on the GPU, and replaces it when a kernel faults or hangs."""
import multiprocessing
import os
import traceback
from dataclasses import dataclass
from multiprocessing.connection import Connection

from .records import BenchError, Entry, Problem, Row

START_SECONDS = 120


@dataclass
class Step:
    """What the worker is about to try, and how long that may take."""
    # Empty if no one contender would be to blame.
    contender: str
    seconds: float


def work(pipe: Connection) -> None:
    try:
        from . import worker
        worker.serve(pipe)
    except BenchError as error:
        pipe.send(error)
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        pipe.send(BenchError(f"{os.path.basename(where.filename)}:{where.lineno}: {error!r}"))


class Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=work, args=(theirs,))
        self.process.start()
        theirs.close()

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


class Supervisor:
    def __init__(self, is_idle: bool) -> None:
        """An idle one starts no worker, and measures nothing."""
        self.machine = ""
        # The spare imports PyTorch ahead of need, and opens the GPU only with its first problem.
        self.workers = [] if is_idle else [Worker(), Worker()]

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
                try:
                    worker.pipe.send(problem)
                except ConnectionError:
                    pass  # It has left its reason in the pipe.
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
                self.workers.append(Worker())
        return Row(problem.name, problem.group, ours)
