"""torch.compile for the peers, and the processes that fill its cache ahead of the timing."""
import logging
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
from torch._inductor import config, select_algorithm
from torch._inductor.runtime.benchmarking import benchmarker

from . import graphs, tensors
from .gpu_lock import GpuLock
from .workloads import Function, Peer

# In each process, for the candidates of a GEMM, of which there are up to a hundred.
COMPILE_THREADS = 6


def configure(lock: GpuLock) -> None:
    """The settings are part of the cache's keys, so every process must have the same."""
    warnings.simplefilter("ignore")
    # Inductor reports each candidate that does not fit the chip as an error.
    logging.disable(logging.ERROR)
    torch.set_grad_enabled(False)
    # Matmuls do without TF32 by default.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    # No pool of processes in each of ours. A GEMM's candidates still compile on threads.
    config.compile_threads = 1
    config.max_autotune_report_choices_stats = False
    select_algorithm.PRINT_AUTOTUNE = False
    measure_alone(lock)


def measure_alone(lock: GpuLock) -> None:
    """Autotuning would choose badly beside other kernels, so each measurement takes the lock."""
    selector = select_algorithm.AlgorithmSelectorCache
    measure, start_compiles = benchmarker.benchmark_gpu, selector.make_precompile_fn

    def measure_locked(call: Function, *arguments: Any, **options: Any) -> Any:
        call()  # This may compile, and nobody else should wait for that.
        with lock.held():
            return measure(call, *arguments, **options)

    def compile_now(*arguments: Any, **options: Any) -> Any:
        """Threads that compiled during a measurement would hold up its launches."""
        wait = start_compiles(*arguments, **options)
        wait()
        return wait

    def yielding_threads(max_workers: int) -> ThreadPoolExecutor:
        """The lock's holder must not wait for a core. On Linux, each thread has its own `nice`."""
        return ThreadPoolExecutor(min(max_workers, COMPILE_THREADS), initializer=os.nice,
                                  initargs=(19,))

    benchmarker.benchmark_gpu = measure_locked
    selector.make_precompile_fn = compile_now
    select_algorithm.ThreadPoolExecutor = yielding_threads


def function_of(peer: Peer) -> Function:
    if not peer.is_compiled:
        return peer.function
    # Past a few shapes of one function, Dynamo would stop compiling it.
    torch.compiler.reset()
    # The benchmark's own CUDA graph holds every contender.
    compiled: Function = torch.compile(peer.function, mode="max-autotune-no-cudagraphs",
                                       dynamic=False, fullgraph=True)
    return compiled


def serve(pipe: Connection, lock_path: Path) -> None:
    """Runs each peer that is slow to start once, and answers with the failures by their names."""
    configure(GpuLock(lock_path))
    while True:
        problem = pipe.recv()
        workload, failures = graphs.workload_of(problem), {}
        arguments = problem.launch_plan()["arguments"]
        for peer in workload.peers:
            if not peer.is_slow_to_start:
                continue
            try:
                buffers = tensors.random_buffers(arguments, workload.fills, workload.given)
                operands = workload.operands(*tensors.views(buffers, arguments, "input"))
                function_of(peer)(*peer.repack(*operands))
            except Exception as error:
                failures[peer.name] = str(error) or repr(error)
            torch.cuda.synchronize()  # After a kernel's fault this fails, and ends us.
        torch.cuda.empty_cache()
        pipe.send(failures)
