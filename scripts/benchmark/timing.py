"""The one method by which every contender is timed."""
import functools
import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import torch

# Each of the calls works on a copy of the buffers of its own, and may return a new tensor.
Calls = Sequence[Callable[[], Any]]

CACHE_FILLS, MOST_COPIES = 3, 512
SHORTEST_GRAPH_MS, MOST_RUNS = 1.0, 512
WARM_ROUNDS, ROUNDS = 5, 25
# A peer that takes this many times as long as the fastest peer is timed only once.
HOPELESS = 3


def copies_past_cache(size: int) -> int:
    cache = int(torch.cuda.get_device_properties(0).L2_cache_size)
    return min(math.ceil(CACHE_FILLS * cache / size) + 1, MOST_COPIES)


class Graph:
    """The calls in a row, repeated until the graph's own launch does not count."""

    def __init__(self, calls: Calls) -> None:
        self.capture(calls, 1)
        milliseconds = time_in_turn([self], 1, 1)[0] * self.runs / 1000
        repeats = min(int(SHORTEST_GRAPH_MS / max(milliseconds, 1e-3)), MOST_RUNS // len(calls))
        if repeats > 1:
            self.capture(calls, repeats)

    def capture(self, calls: Calls, repeats: int) -> None:
        self.runs = len(calls) * repeats
        self.graph = torch.cuda.CUDAGraph()
        # Holding on to the results makes those that a peer allocates rotate, as chert's do.
        self.results: list[Any] = [None] * len(calls)
        self.graph.capture_begin(capture_error_mode="thread_local")
        try:
            for run in range(self.runs):
                self.results[run % len(calls)] = calls[run % len(calls)]()
        finally:
            self.graph.capture_end()


def time_in_turn(graphs: Sequence[Graph], warm: int = WARM_ROUNDS,
                 rounds: int = ROUNDS) -> list[float]:
    """For each graph, the median microseconds of one call. The GPU is never idle between them."""
    for graph in list(graphs) * warm:
        graph.graph.replay()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(len(graphs) * rounds + 1)]
    events[0].record()
    for graph, event in zip(list(graphs) * rounds, events[1:]):
        graph.graph.replay()
        event.record()
    torch.cuda.synchronize()
    spans = [start.elapsed_time(end) for start, end in zip(events, events[1:])]
    return [statistics.median(spans[index::len(graphs)]) * 1000 / graph.runs
            for index, graph in enumerate(graphs)]


def time_contest(ours: list[Graph], peers: list[Graph]) -> list[float]:
    """The microseconds of ours, then of the peers."""
    times = dict(zip(peers, time_in_turn(peers, 1, 1)))
    best = min(times.values(), default=0)
    finalists = ours + [peer for peer in peers if times[peer] < HOPELESS * best]
    times.update(zip(finalists, time_in_turn(finalists)))
    return [times[graph] for graph in ours + peers]


@functools.cache
def memory_speed() -> float:
    """Bytes in a second: the most that a copy or a sum of a GiB reaches."""
    source = torch.rand(2**28, device="cuda")
    target = torch.empty_like(source)
    copy, total = time_in_turn([Graph([lambda: target.copy_(source)]), Graph([source.sum])])
    return float(1e6 * source.nbytes * max(2 / copy, 1 / total))
