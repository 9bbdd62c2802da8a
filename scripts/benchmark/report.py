"""The tables, in Markdown."""
import statistics
from dataclasses import dataclass

from .records import DEFAULT, TUNED, Entry, Results, Row

COLUMNS = ["problem", "chert us", "TFLOP/s", "roofline", "fastest peer", "peer us", "ratio",
           "error", "configuration and remarks"]
WIDTHS = [52, 8, 7, 8, 16, 7, 5, 5, 0]
NOTEWORTHY = ("spilled", "Performance Loss")
# A peer that takes more than this many times as long has no kernel for the problem, as a rule.
OUTLIER = 3


@dataclass
class Family:
    """The rows of one group, for one kind of configuration."""
    name: str
    kind: str
    rows: list[Row]

    def ratios(self) -> list[tuple[float, Row]]:
        """The lowest first."""
        return sorted(((ratio, row) for row in self.rows if (ratio := row.ratio(self.kind))),
                      key=lambda pair: pair[0])

    def counted(self) -> list[float]:
        return [ratio for ratio, _ in self.ratios() if ratio <= OUTLIER]

    def mean(self) -> float | None:
        return statistics.geometric_mean(self.counted()) if self.counted() else None


def families(results: Results) -> list[Family]:
    """Those with tuned configurations only where some were timed."""
    every = [Family(group, kind, [row for row in results.rows if row.group == group])
             for group in dict.fromkeys(row.group for row in results.rows)
             for kind in (DEFAULT, TUNED)]
    return [family for family in every if family.kind == DEFAULT or family.ratios()]


def print_cells(cells: list[str], widths: list[int] = WIDTHS) -> None:
    padded = [cell.replace("|", "\\|").ljust(width) for cell, width in zip(cells, widths)]
    print("| " + " | ".join(padded) + " |", flush=True)


def print_heading() -> None:
    print_cells(COLUMNS)
    print_cells(["-" * max(width, 3) for width in WIDTHS])


def print_table(columns: list[str], lines: list[list[str]]) -> None:
    if lines:
        print()
        for cells in [columns, ["---"] * len(columns), *lines]:
            print_cells(cells, [0] * len(columns))


def brief(failure: str) -> str:
    return " ".join(failure.split())[:200]


def cells_of(row: Row, entry: Entry) -> list[str]:
    name = {DEFAULT: row.name, TUNED: "  tuned"}.get(entry.name, "  tried")
    config = entry.perf_config or entry.name
    if entry.failure:
        return [name, "FAILED"] + [""] * 6 + [f"{config}: {brief(entry.failure)}"]
    if not entry.microseconds or any(word in entry.remarks for word in NOTEWORTHY):
        config += f" ({entry.remarks})"
    if not entry.microseconds:
        return [name] + [""] * 7 + [config]
    time, peer, ratio = entry.microseconds, row.fastest_peer(), row.ratio(entry.name)
    return [name, f"{time:.1f}", f"{row.operations / time / 1e6:.0f}",
            f"{row.floor_microseconds / time:.0%}", peer.name if peer else "",
            f"{peer.microseconds:.1f}" if peer else "", f"{ratio:.2f}" if ratio else "",
            f"{entry.relative_error:.0e}", config]


def print_row(row: Row) -> None:
    for entry in row.ours:
        print_cells(cells_of(row, entry))


def summary_of(family: Family) -> list[str]:
    (lowest, worst), mean = family.ratios()[0], family.mean()
    return [family.name + ("" if family.kind == DEFAULT else ", tuned"), str(len(family.rows)),
            str(len(family.counted())), f"{mean:.2f}" if mean else "", f"{lowest:.2f}", worst.name]


def print_summary(results: Results) -> None:
    print_table(["problem", "other peers, us"],
                [[row.name, "; ".join(others)] for row in results.rows
                 if (others := [f"{peer.name} {peer.microseconds:.1f}" for peer in row.peers
                                if peer.microseconds and peer is not row.fastest_peer()])])
    print_table(["problem", "peer that did not run", "why"],
                [[row.name, peer.name, brief(peer.failure)]
                 for row in results.rows for peer in row.peers if peer.failure])
    print_table(["family", "problems", "in the mean", "geometric mean", "lowest", "on"],
                [summary_of(family) for family in families(results) if family.ratios()])
    print_table(["left out of the mean", "family", "fastest peer", "ratio"],
                [[row.name, row.group, peer.name, f"{ratio:.2f}"] for row in results.rows
                 if (peer := row.fastest_peer()) and (ratio := row.ratio(DEFAULT) or 0) > OUTLIER])
    print_table(["chert failed on", "family"],
                [[row.name, row.group] for row in results.rows if row.has_failed()])
    if results.machine:
        print("\n" + results.caption())
