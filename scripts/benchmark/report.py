"""The table, in Markdown, and the chart."""
import statistics
from html import escape

from .records import DEFAULT, TUNED, Entry, Results, Row

COLUMNS = ["problem", "chert us", "TFLOP/s", "roofline", "fastest peer", "peer us", "ratio",
           "error", "configuration and remarks"]
WIDTHS = [18, 8, 7, 8, 12, 7, 5, 5, 0]
NOTEWORTHY = ("spilled", "Performance Loss")


def print_cells(cells: list[str]) -> None:
    padded = [cell.replace("|", "\\|").ljust(width) for cell, width in zip(cells, WIDTHS)]
    print("| " + " | ".join(padded) + " |", flush=True)


def print_heading() -> None:
    print_cells(COLUMNS)
    print_cells(["-" * max(width, 3) for width in WIDTHS])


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


def print_summary(results: Results) -> None:
    print()
    for group in dict.fromkeys(row.group for row in results.rows):
        rows = [row for row in results.rows if row.group == group]
        for name in (DEFAULT, TUNED):
            if ratios := [ratio for row in rows if (ratio := row.ratio(name))]:
                print(f"{group}, {name} configurations: geometric mean "
                      f"{statistics.geometric_mean(ratios):.3f} over {len(ratios)} of {len(rows)} "
                      f"problems, lowest {min(ratios):.2f}")
    for row in results.rows:
        if timed := [f"{peer.name} {peer.microseconds:.1f} us" for peer in row.peers
                     if peer.microseconds and peer is not row.fastest_peer()]:
            print(f"other peers on {row.name}: {', '.join(timed)}")
        for peer in row.peers:
            if peer.failure:
                print(f"{peer.name} did not run {row.name}: {brief(peer.failure)}")
    if results.machine:
        print(results.machine)


def chart(results: Results) -> str:
    """A bar for each problem and each kind of configuration, with a line where the peer stands."""
    left, width, top, bar = 170, 520, 56, 9
    colours = {DEFAULT: "#2b6cb0", TUNED: "#dd8a1e"}
    ratios = [ratio for row in results.rows for name in colours if (ratio := row.ratio(name))]
    scale = width / max(ratios + [1.25])
    parts = []

    def text(x: float, y: float, words: str, more: str = "") -> None:
        parts.append(f'<text x="{x:.1f}" y="{y}" {more}>{escape(words)}</text>')

    text(8, 18, "The fastest peer's time over chert's: longer is better", 'font-weight="bold"')
    text(8, 34, results.machine)
    for index, (name, colour) in enumerate(colours.items()):
        if any(row.ratio(name) for row in results.rows):
            text(left + width - 110 + 70 * index, 18, "\u25a0 " + name, f'fill="{colour}"')
    y = top
    for previous, row in zip(results.rows[:1] + results.rows, results.rows):
        y += bar if previous.group != row.group else 0
        text(left - 8, y + bar, row.name, 'text-anchor="end"')
        bars = [(ratio, colour) for name, colour in colours.items() if (ratio := row.ratio(name))]
        if not bars:
            text(left, y + bar, "failed" if row.has_failed() else "no peer")
        for index, (ratio, colour) in enumerate(bars):
            edge = y + index * (bar + 1)
            parts.append(f'<rect x="{left}" y="{edge}" width="{ratio * scale:.1f}" height="{bar}" '
                         f'fill="{colour}"/>')
            text(left + ratio * scale + 4, edge + bar - 1, f"{ratio:.2f}", 'font-size="9"')
        y += max(len(bars), 1) * (bar + 1) + 5
    parts.append(f'<path d="M{left + scale:.1f} {top - 6}V{y}" stroke="#444"/>')
    text(left + scale, y + 12, "1.0", 'text-anchor="middle"')
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 40}" '
            f'height="{y + 20}" font-family="sans-serif" font-size="11">\n'
            '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n")
