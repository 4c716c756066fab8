"""Draw the ratios of docs/performance.md: python -m benchmarks.plot."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"


def read_ratios() -> dict[str, str]:
    """From the page's first table."""
    table = re.search(r"(^\|.*\n)+", (DOCS / "performance.md").read_text(), re.MULTILINE)[0]
    header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
    return {row[1].replace("`", ""): row[header.index("ratio")] for row in rows}


def main() -> None:
    shown = read_ratios()
    ratios = [float(text.removeprefix("over ")) for text in shown.values()]
    figure = Figure(figsize=(7, 0.28 * len(shown) + 0.9), layout="constrained")
    ax = figure.subplots()
    colours = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in ratios]
    bars = ax.barh(list(shown), [ratio - 1 for ratio in ratios], left=1, color=colours)
    ax.bar_label(bars, list(shown.values()), padding=3)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(xscale="log", xlim=(min(ratios) / 2, 2 * max(ratios)))
    ax.set_xlabel("the fastest accurate peer's time over jaxpen's")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.invert_yaxis()
    figure.savefig(DOCS / "images" / "ratios.png", dpi=110)


if __name__ == "__main__":
    main()
