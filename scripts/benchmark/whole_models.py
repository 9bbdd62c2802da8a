"""One network at one batch, in a process of its own. All compile, then measure in turn."""
import functools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from . import driver, inductor, networks, timing
from .gpu_lock import GpuLock
from .records import BenchError
from .workloads import Peer

# How many times the error of eager PyTorch in f16 chert's may be.
ERROR_FACTOR = 2


@dataclass
class Settings:
    folder: Path
    barrier: Any
    with_peers: bool
    with_launches: bool


@dataclass
class Figures:
    name: str
    batch: int
    gpu: str = ""
    microseconds: float | None = None
    peer_microseconds: float | None = None
    # Relative to the result in f32.
    error: float | None = None
    eager_error: float | None = None
    load_seconds: float | None = None
    cold_seconds: float | None = None
    failure: str = ""
    # Microseconds, the kernel and its nodes.
    launches: list[tuple[float, str, str]] = field(default_factory=list)
    peer_launches: list[tuple[float, str]] = field(default_factory=list)

    def ratio(self) -> float | None:
        if self.microseconds and self.peer_microseconds:
            return self.peer_microseconds / self.microseconds
        return None


def distance(got: Tensor, wanted: Tensor) -> float:
    return float((got.float() - wanted).norm() / wanted.norm())


def in_halves(name: str, batch: int) -> tuple[Any, networks.Inputs]:
    network = networks.NETWORKS[name]
    model = network.build("cuda").half()
    with torch.device("cuda"):
        return model, networks.in_halves(network.draw(batch))


def kernel_times(graph: timing.Graph) -> list[tuple[float, str]]:
    """Kernels overlap, so each counts from the end of the one before it."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(3):
            graph.graph.replay()
        torch.cuda.synchronize()
    ends = sorted((event.time_range.end, event.name) for event in profile.events()
                  if event.device_type == torch.autograd.DeviceType.CUDA)
    last = ends[-len(ends) // (3 * graph.runs) - 1:]
    return [(round(end - before, 1), name) for (before, _), (end, name) in zip(last, last[1:])]


class Case:
    def __init__(self, figures: Figures, settings: Settings) -> None:
        self.figures, self.settings = figures, settings
        self.path = settings.folder / f"{figures.name}-{figures.batch}.onnx"
        model, self.inputs = in_halves(figures.name, figures.batch)
        networks.export(model, self.inputs, self.path)
        self.wanted = model.float()(*(x.float() if x.is_floating_point() else x
                                      for x in self.inputs))
        # As PyTorch advises, so that it need not reorder any filter in each call.
        model.half().to(memory_format=torch.channels_last)
        figures.eager_error = distance(model(*self.inputs), self.wanted)
        self.peer: Callable[[], Any] | None = None
        if settings.with_peers:
            compiled = inductor.function_of(Peer("torch.compile", model, is_compiled=True))
            self.peer = functools.partial(compiled, *self.inputs)
            self.peer()
        torch.cuda.synchronize()
        torch.cuda.empty_cache()

    def measure(self) -> None:
        figures, peer = self.figures, self.peer
        figures.gpu = torch.cuda.get_device_name()
        start = time.perf_counter()
        program = driver.Program(self.path, {})
        figures.load_seconds = time.perf_counter() - start
        result = torch.full(self.wanted.shape, torch.nan, dtype=torch.half, device="cuda")
        workspace = torch.empty(program.workspace_bytes(), dtype=torch.uint8, device="cuda")
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            launch = program.bind([x.data_ptr() for x in (*self.inputs, result)],
                                  workspace.data_ptr(), torch.cuda.current_stream().cuda_stream)
            launch()
            graphs = [timing.Graph([launch])]
            if peer:
                peer()
                graphs.append(timing.Graph([peer]))
            times = timing.time_in_turn(graphs)
            figures.error = distance(result, self.wanted)
            if not figures.error <= ERROR_FACTOR * (figures.eager_error or 0):
                raise BenchError("the result is wrong")
            figures.microseconds, figures.peer_microseconds = times[0], times[1] if peer else None
            self.profiles = list(map(kernel_times, graphs)) if self.settings.with_launches else []

    def name_launches(self) -> None:
        plan = json.loads(subprocess.check_output(["chert-translate", self.path, "--emit=json"]))
        self.figures.launches = [(microseconds, name, " ".join(launch["source"]))
                                 for (microseconds, name), launch
                                 in zip(self.profiles[0], plan["launches"])]
        self.figures.peer_launches = self.profiles[1] if self.peer else []


def measure(case: tuple[str, int], settings: Settings) -> Figures:
    figures, lock = Figures(*case), GpuLock(settings.folder / "gpu.lock")
    inductor.configure(lock)
    ready: list[Case] = []

    def measure_alone() -> None:
        with lock.held():
            ready[0].measure()

    steps = [lambda: ready.append(Case(figures, settings)), measure_alone]
    for step in steps + [lambda: ready[0].name_launches()] * settings.with_launches:
        try:
            if not figures.failure:
                step()
        except Exception as error:
            figures.failure = str(error) or repr(error)
        settings.barrier.wait()
    return figures


def cold_compile(name: str) -> float:
    """The seconds until torch.compile's first result, with its usual pool of processes."""
    with tempfile.TemporaryDirectory() as cache, torch.no_grad():
        os.environ.update(TORCHINDUCTOR_CACHE_DIR=cache, TRITON_CACHE_DIR=cache + "/triton")
        model, inputs = in_halves(name, 1)
        model(*inputs)
        torch.cuda.synchronize()
        start = time.perf_counter()
        torch.compile(model)(*inputs)
        torch.cuda.synchronize()
        return time.perf_counter() - start
