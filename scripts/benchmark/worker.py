"""The process that owns the GPU: it checks and times one problem after another."""
import functools
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection

import torch
from torch import Tensor

from . import driver, graphs, tensors, timing, workloads
from .records import BenchError, Entry, Problem, Row, Variant
from .supervisor import Step

DEVICE = "cuda"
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

    def __init__(self, problem: Problem, announce: Callable[[Step], None]) -> None:
        self.problem, self.announce = problem, announce
        self.variants = [each for each in problem.variants if not each.entry.failure]
        plan = self.variants[0].launch_plan
        self.workload = (workloads.generated(problem.flags, plan) if problem.flags
                         else graphs.graph(plan))
        self.arguments = plan["arguments"]
        self.input_count = sum(argument["role"] == "input" for argument in self.arguments)
        self.size = sum(argument["bytes"] for argument in self.arguments)
        self.tolerance = max(tensors.TOLERANCES.get(each["type"], 0) for each in self.arguments)
        self.workspaces: list[Tensor] = []

        first = [tensors.random_bytes(argument, self.workload.limits.get(index), DEVICE)
                 for index, argument in enumerate(self.arguments)]
        self.copies = [[storage.clone() for storage in first]
                       for _ in range(timing.copies_past_cache(self.size))]
        torch.backends.cudnn.benchmark = False
        self.expected = self.workload.reference(*tensors.widened(self.operands(first)))
        torch.backends.cudnn.benchmark = True
        # This finds a reference that is not finite, and loads the check's own kernels.
        tensors.relative_error(self.expected, self.expected, 0)

    def operands(self, copy: list[Tensor]) -> list[Tensor]:
        inputs = map(tensors.view, copy[:self.input_count], self.arguments)
        return list(self.workload.operands(*inputs))

    def check_ours(self, run: Callable[[], None], copy: list[Tensor]) -> float:
        for storage in copy[self.input_count:]:
            storage.fill_(POISON)
        run()
        result = self.workload.result(tensors.view(copy[-1], self.arguments[-1]))
        return tensors.relative_error(result, self.expected, self.tolerance)

    def enter_ours(self, variant: Variant) -> timing.Graph:
        self.announce(Step(variant.entry.name, LIBRARY_LIMIT))
        program = driver.Program(variant.image, variant.launch_plan)
        workspace = torch.full((variant.launch_plan["workspace_bytes"] + 1,), POISON,
                               dtype=torch.uint8, device=DEVICE)
        stream = torch.cuda.current_stream().cuda_stream

        def run(launches: list[driver.Launch]) -> None:
            for launch in launches:
                launch()

        calls = [functools.partial(run, program.bind([storage.data_ptr() for storage in copy],
                                                     workspace.data_ptr(), stream))
                 for copy in self.copies]
        self.workspaces.append(workspace)
        self.announce(Step(variant.entry.name, KERNEL_LIMIT))
        variant.entry.relative_error = self.check_ours(calls[0], self.copies[0])
        graph = timing.Graph(calls)
        # Launches that overlap in a graph can go wrong where one alone does not.
        self.check_ours(graph.graph.replay, self.copies[-1])
        return graph

    def enter_peer(self, peer: workloads.Peer, entry: Entry) -> timing.Graph:
        self.announce(Step(peer.name, COMPILE_LIMIT if peer.is_compiled else LIBRARY_LIMIT))
        function = peer.function
        if peer.is_compiled:
            # The benchmark's own CUDA graph holds every contender.
            function = torch.compile(function, mode="max-autotune-no-cudagraphs", dynamic=False)
        calls = [functools.partial(function, *peer.repack(*self.operands(copy)))
                 for copy in self.copies]
        entry.relative_error = tensors.relative_error(calls[0](), self.expected,
                                                      PEER_SLACK * self.tolerance)
        return timing.Graph(calls)

    def run(self, bandwidth: float) -> Row:
        problem = self.problem
        row = Row(problem.name, problem.group, [variant.entry for variant in problem.variants],
                  operations=self.workload.operations)
        entered: list[tuple[Entry, timing.Graph]] = []

        def enter(entry: Entry, make: Callable[[], timing.Graph]) -> None:
            try:
                entered.append((entry, make()))
            except Exception as error:
                torch.cuda.synchronize()  # After a kernel's fault this fails too, and ends us.
                entry.failure = str(error) or repr(error)

        for variant in self.variants:
            enter(variant.entry, functools.partial(self.enter_ours, variant))
        for peer in self.workload.peers if entered and problem.with_peers else []:
            if peer.name not in problem.lost_peers and (problem.with_compiled_peers
                                                        or not peer.is_compiled):
                row.peers.append(Entry(peer.name))
                enter(row.peers[-1], functools.partial(self.enter_peer, peer, row.peers[-1]))

        self.announce(Step("", LIBRARY_LIMIT))
        for (entry, _), time in zip(entered, timing.time_in_turn([each for _, each in entered])):
            entry.microseconds = time
        width = tensors.TYPES[self.arguments[0]["type"]].itemsize
        units = torch.cuda.get_device_properties(0).multi_processor_count
        row.floor_microseconds = 1e6 * max(row.operations / (RATES[width] * CLOCKS[width] * units),
                                           self.size / bandwidth)
        return row


def start_gpu() -> tuple[str, float]:
    if not torch.cuda.is_available() or torch.cuda.get_device_capability() != (9, 0):
        raise BenchError("PyTorch finds no Hopper GPU")
    # Matmuls do without TF32 by default.
    torch.backends.cudnn.allow_tf32 = False
    torch.set_grad_enabled(False)
    # The default stream cannot be captured.
    torch.cuda.set_stream(torch.cuda.Stream())
    bandwidth = driver.peak_bandwidth()
    return (f"{torch.cuda.get_device_name()}, {bandwidth / 1e12:.1f} TB/s; PyTorch "
            f"{torch.__version__}, cuDNN {torch.backends.cudnn.version()}"), bandwidth


def serve(pipe: Connection) -> None:
    """Sends the machine's description, then for each problem some steps and a row."""
    warnings.simplefilter("ignore")
    problem = pipe.recv()
    machine, bandwidth = start_gpu()
    pipe.send(machine)
    while True:
        torch.manual_seed(0)
        pipe.send(Contest(problem, pipe.send).run(bandwidth))
        torch.cuda.empty_cache()
        problem = pipe.recv()
