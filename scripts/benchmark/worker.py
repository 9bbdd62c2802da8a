"""The process that owns the GPU: it checks and times one problem after another."""
import contextlib
import functools
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

import torch
from torch import Tensor

from . import driver, graphs, inductor, tensors, timing, workloads
from .gpu_lock import GpuLock
from .records import MEMORY, BenchError, Entry, Problem, Row, Variant
from .supervisor import Step

# Dense operations in a cycle of one multiprocessor, by the bytes of an operand (f32 has no tensor
# cores without TF32), and the clock behind the data sheet's rates.
RATES = {1: 8192, 2: 4096, 4: 256}
CLOCKS = {1: 1.83e9, 2: 1.83e9, 4: 1.98e9}
# Seconds that a step may take before it counts as hung.
KERNEL_LIMIT, LIBRARY_LIMIT, COMPILE_LIMIT = 8, 60, 300
# Peers round partial sums to their result's type.
PEER_SLACK = 4
POISON = 0xFF


class Contest:
    """One problem's buffers, reference and contenders."""

    def __init__(self, problem: Problem, announce: Callable[[Step], None], lock: GpuLock) -> None:
        self.problem, self.announce, self.lock = problem, announce, lock
        self.variants = [each for each in problem.variants if not each.entry.failure]
        self.workload = graphs.workload_of(problem)
        self.arguments = problem.launch_plan()["arguments"]
        self.size = self.workload.needed_bytes or sum(each["bytes"] for each in self.arguments)
        self.tolerance = tensors.tolerance_of(self.arguments)
        self.workspaces: list[Tensor] = []

        first = tensors.random_buffers(self.arguments, self.workload.fills, self.workload.given)
        self.copies = [[storage.clone() for storage in first]
                       for _ in range(timing.copies_past_cache(self.size))]
        torch.backends.cudnn.benchmark = False
        with lock.held():
            self.expected = tensors.listed(
                self.workload.reference(*tensors.widened(self.operands(first))))
            # This finds a reference that is not finite, and loads the check's own kernels.
            tensors.relative_error(self.expected, self.expected, 0)
        torch.backends.cudnn.benchmark = True

    def operands(self, copy: list[Tensor]) -> Sequence[Tensor]:
        return self.workload.operands(*tensors.views(copy, self.arguments, "input"))

    def check_ours(self, run: Callable[[], None], copy: list[Tensor]) -> float:
        for storage, argument in zip(copy, self.arguments):
            if argument["role"] != "input":
                storage.fill_(POISON)
        run()
        results = map(self.workload.result, tensors.views(copy, self.arguments, "result"))
        return tensors.relative_error(list(results), self.expected, self.tolerance)

    def enter_ours(self, variant: Variant) -> timing.Graph:
        self.announce(Step(variant.entry.name, LIBRARY_LIMIT))
        program = driver.Program(variant.text, variant.launch_plan["sizes"])
        workspace = torch.full((variant.launch_plan["workspace_bytes"] + 1,), POISON,
                               dtype=torch.uint8, device=tensors.DEVICE)
        stream = torch.cuda.current_stream().cuda_stream
        calls = [program.bind([storage.data_ptr() for storage in copy], workspace.data_ptr(),
                              stream) for copy in self.copies]
        self.workspaces.append(workspace)
        self.announce(Step(variant.entry.name, KERNEL_LIMIT))
        variant.entry.relative_error = self.check_ours(calls[0], self.copies[0])
        graph = timing.Graph(calls)
        # Launches that overlap in a graph can go wrong where one alone does not.
        self.check_ours(graph.graph.replay, self.copies[-1])
        return graph

    def enter_peer(self, peer: workloads.Peer, entry: Entry) -> timing.Graph:
        self.announce(Step(peer.name, COMPILE_LIMIT if peer.is_slow_to_start else LIBRARY_LIMIT))
        function = inductor.function_of(peer)
        if peer.repack is workloads.unchanged:
            copies = [self.operands(copy) for copy in self.copies]
        else:
            # Repacking can be slow, and changes how many copies fill the cache.
            first = peer.repack(*self.operands(self.copies[0]))
            count = timing.copies_past_cache(sum(each.nbytes for each in first))
            copies = [first] + [[each.clone() for each in first]
                                for _ in range(min(count, len(self.copies)) - 1)]
        calls = [functools.partial(function, *copy) for copy in copies]
        with self.lock.held() if self.workload.has_convolution else contextlib.nullcontext():
            results = tensors.listed(calls[0]())
        # A peer for int4 weights may compute in bf16 where the problem has f16.
        tolerance = max(self.tolerance, tensors.TOLERANCES["bf16"] / PEER_SLACK
                        if results[0].dtype == torch.bfloat16 else 0)
        entry.relative_error = tensors.relative_error(results, self.expected,
                                                      PEER_SLACK * tolerance)
        return timing.Graph(calls)

    def run(self, bandwidth: float) -> Row:
        problem = self.problem
        row = Row(problem.name, problem.group, [variant.entry for variant in problem.variants],
                  operations=self.workload.operations, source=problem.source())
        entered: list[tuple[Entry, timing.Graph]] = []

        def enter(entry: Entry, make: Callable[[], timing.Graph]) -> None:
            try:
                entered.append((entry, make()))
            except Exception as error:
                torch.cuda.synchronize()  # After a kernel's fault this fails too, and ends us.
                entry.failure = str(error) or repr(error)

        for variant in self.variants:
            enter(variant.entry, functools.partial(self.enter_ours, variant))
        our_count = len(entered)
        if (static := problem.static) and static.entry.name not in problem.lost_peers:
            row.peers.append(static.entry)
            if not static.entry.failure:
                enter(static.entry, functools.partial(self.enter_ours, static))
        for peer in self.workload.peers if problem.with_peers else []:
            if peer.name not in problem.lost_peers and (problem.with_compiled_peers
                                                        or not peer.is_slow_to_start):
                row.peers.append(Entry(peer.name))
                enter(row.peers[-1], functools.partial(self.enter_peer, peer, row.peers[-1]))

        self.announce(Step("", LIBRARY_LIMIT))
        captured = [graph for _, graph in entered]
        with self.lock.held():
            times = timing.time_contest(captured[:our_count], captured[our_count:])
            if self.workload.is_memory_a_peer:
                row.peers.append(Entry(MEMORY, 1e6 * self.size / timing.memory_speed()))
        for (entry, _), time in zip(entered, times):
            entry.microseconds = time
        width = tensors.TYPES[self.arguments[0]["type"]].itemsize
        units = torch.cuda.get_device_properties(0).multi_processor_count
        row.floor_microseconds = 1e6 * max(row.operations / (RATES[width] * CLOCKS[width] * units),
                                           self.size / bandwidth)
        return row


def start_gpu() -> tuple[str, float]:
    if not torch.cuda.is_available() or torch.cuda.get_device_capability() != (9, 0):
        raise BenchError("PyTorch finds no Hopper GPU")
    # The default stream cannot be captured.
    torch.cuda.set_stream(torch.cuda.Stream())
    bandwidth = driver.peak_bandwidth()
    return (f"{torch.cuda.get_device_name()}, {bandwidth / 1e12:.1f} TB/s; PyTorch "
            f"{torch.__version__}, cuDNN {torch.backends.cudnn.version()}"), bandwidth


def serve(pipe: Connection, lock_path: Path) -> None:
    """Sends the machine's description, then for each problem some steps and a row."""
    lock = GpuLock(lock_path)
    inductor.configure(lock)
    problem = pipe.recv()
    machine, bandwidth = start_gpu()
    pipe.send(machine)
    while True:
        torch.manual_seed(0)
        pipe.send(Contest(problem, pipe.send, lock).run(bandwidth))
        torch.cuda.empty_cache()
        problem = pipe.recv()
