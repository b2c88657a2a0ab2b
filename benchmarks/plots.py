"""Bar charts of the tables that hold ratios to a peer."""

from pathlib import Path

from benchmarks.report import Table

# title -> (file, the columns to draw, what the axis shows)
PLOTS = {
    "Errors on text": ("errors.png", (1, 2, 3, 4), "errors / best peer's (lower is better)"),
    "Speed of `metasift filter`": ("speed.png", (4,), "speed / Vowpal Wabbit's (higher is better)"),
}


def plot(table: Table, folder: Path) -> str:
    """Draw the table if it has a plot, and return the Markdown that shows it."""
    if table.title not in PLOTS:
        return ""
    from matplotlib.figure import Figure

    file, columns, meaning = PLOTS[table.title]
    figure = Figure((8, 1 + len(table.rows) * (0.2 + 0.1 * len(columns))), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(columns)
    for place, column in enumerate(columns):
        ratios = [float(str(row[column]).split()[0]) for row in table.rows]
        tops = [row - 0.4 + place * height for row in range(len(ratios))]
        axes.barh(tops, ratios, height, align="edge", label=table.header[column])
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(table.rows)), [str(row[0]).strip("*") for row in table.rows])
    axes.set_xlabel(meaning)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    if len(columns) > 1:
        figure.legend(loc="outside upper right", ncols=len(columns), frameon=False)
    figure.savefig(folder / file, dpi=90)
    return f"\n![{meaning}]({file})\n"
