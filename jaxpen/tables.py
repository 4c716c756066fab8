"""A table of terms, as text and as HTML."""

import dataclasses
import html
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """A fit's terms under a heading. Print it, or leave it last in a notebook cell."""

    heading: dict[str, str]
    columns: dict[str, Any]
    """Every term, listed or not, at full precision. `pd.DataFrame(summary.columns)` takes it."""
    listed: np.ndarray
    """The rows of `columns` that are displayed."""
    footnote: str

    def __repr__(self) -> str:
        indent = max(map(len, self.heading))
        heading = [f"{key:<{indent}}  {on_one_line(text)}" for key, text in self.heading.items()]
        rows = [list(self.columns), *self._cells()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        template = "  ".join([f"{{:<{widths[0]}}}", *(f"{{:>{width}}}" for width in widths[1:])])
        table = [template.format(*row) for row in rows]
        return "\n".join([*heading, "", *table, "", self.footnote]).rstrip()

    def _repr_html_(self) -> str:
        heading = "".join(
            f"<tr>{_cell('th', key, 'left')}{_cell('td', text, 'left')}</tr>"
            for key, text in self.heading.items()
        )
        body = "".join(_row("td", cells) for cells in self._cells())
        # These classes stop Jupyter from typesetting a name with dollar signs as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table>{heading}</table>"
            f"<table><thead>{_row('th', list(self.columns))}</thead><tbody>{body}</tbody></table>"
            f"<p>{html.escape(self.footnote)}</p></div>"
        )

    def _cells(self) -> list[list[str]]:
        terms, *numbers = self.columns.values()
        return [
            [on_one_line(terms[row]), *(f"{column[row]:.6g}" for column in numbers)]
            for row in self.listed
        ]


def on_one_line(text: str) -> str:
    """A spreadsheet's headers can hold line breaks and tabs, which would break the layout."""
    return " ".join(text.split())


def _row(tag: str, cells: list[str]) -> str:
    term, *numbers = cells
    aligned = [_cell(tag, term, "left"), *(_cell(tag, number, "right") for number in numbers)]
    return f"<tr>{''.join(aligned)}</tr>"


def _cell(tag: str, text: str, side: str) -> str:
    return f'<{tag} style="text-align: {side}">{html.escape(text)}</{tag}>'
