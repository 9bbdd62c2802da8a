"""torch.compile for the peers, and the processes that fill its cache ahead of the timing."""
import os
import warnings
from multiprocessing.connection import Connection
from pathlib import Path

import torch
from torch._inductor import config, select_algorithm
from torch._inductor.runtime.benchmarking import benchmarker

from . import graphs, tensors
from .gpu_lock import GpuLock
from .workloads import Function

# Each compiling process has this many more for Triton, since a GEMM has up to a hundred candidates.
TRITON_PROCESSES = 6


def configure(lock: GpuLock, triton_processes: int) -> None:
    """The settings are part of the cache's keys, so every process must have the same."""
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    # Matmuls do without TF32 by default.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    config.compile_threads = triton_processes
    config.autotune_num_choices_displayed = 0
    config.max_autotune_report_choices_stats = False
    select_algorithm.PRINT_AUTOTUNE = False
    # Autotuning would choose badly beside another process's kernels. The second line spares the
    # candidates of one GEMM a wait each.
    benchmarker.benchmark_gpu = lock.held()(benchmarker.benchmark_gpu)
    selector = select_algorithm.AlgorithmSelectorCache
    selector.benchmark_in_current_process = staticmethod(
        lock.held()(selector.benchmark_in_current_process))


def autotuned(function: Function) -> Function:
    # Past a few shapes of one function, Dynamo would stop compiling it.
    torch.compiler.reset()
    # The benchmark's own CUDA graph holds every contender.
    compiled: Function = torch.compile(function, mode="max-autotune-no-cudagraphs", dynamic=False,
                                       fullgraph=True)
    return compiled


def serve(pipe: Connection, lock_path: Path) -> None:
    """Runs each problem's compiled peers once, and answers with the failures by their names."""
    os.nice(10)
    configure(GpuLock(lock_path), TRITON_PROCESSES)
    while True:
        problem = pipe.recv()
        workload, failures = graphs.workload_of(problem), {}
        arguments = problem.launch_plan()["arguments"]
        for peer in workload.peers:
            if not peer.is_compiled:
                continue
            try:
                buffers = tensors.random_buffers(arguments, workload.fills)
                operands = workload.operands(*tensors.views(buffers, arguments, "input"))
                autotuned(peer.function)(*peer.repack(*operands))
            except Exception as error:
                failures[peer.name] = str(error) or repr(error)
            torch.cuda.synchronize()  # After a kernel's fault this fails, and ends us.
        torch.cuda.empty_cache()
        pipe.send(failures)
