"""Tables as CSV, Markdown and LaTeX. Whatever a name contains, it stays text."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_COUNTS = re.compile(
    r"^(last_|extra_|real_|simulated_)?step|^never_|^(settled|scored|recovered)$|_mb$"
)
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a line's end, LaTeX would read [ or * as an option.
    "]": "{]}",
    "*": "{*}",
}


class Shown(NamedTuple):
    """A table as people read it: rounded, and with each interval beside its estimate."""

    header: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]


def one_line(text: Any) -> str:
    """Text without line breaks or control characters."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") else c for c in text)


def _number(value: float, name: str) -> str:
    if value != value:
        return ""
    if value == np.inf:
        return "never"
    if name == "p" or name.endswith("_p"):
        return f"{value:.2g}"
    if _COUNTS.search(name) or abs(value) >= 1000:
        return f"{value:,.0f}"
    if name in ("severity", "seeds_sharing") or name.startswith("hours"):
        return f"{value:.4g}" if name == "severity" else f"{value:.3g}"
    digits = (
        3
        if re.search("score|retention|distance|falls|confidence", name)
        else 1
        if "seconds" in name
        else 2
    )
    return f"{round(value, digits) + 0.0:.{digits}f}"


def show(table: pd.DataFrame) -> Shown:
    """Columns with nothing in them are left out."""
    header, numeric, columns = [], [], []
    for name, column in table.items():
        if name.endswith(("_low", "_high")):
            continue
        if column.dtype.kind == "f":
            cells = [_number(value, name) for value in column]
            if f"{name}_low" in table:
                ends = zip(cells, table[f"{name}_low"], table[f"{name}_high"], strict=True)
                cells = [
                    text
                    if np.isnan(low)
                    else f"{text} [{_number(low, name)}, {_number(high, name)}]"
                    for text, low, high in ends
                ]
        elif column.dtype.kind == "i":
            cells = [str(value) if name == "seed" else f"{value:,}" for value in column]
        else:
            cells = [one_line(value) for value in column]
        if any(cells):
            header.append(name.replace("_", " "))
            numeric.append(column.dtype.kind in "fi")
            columns.append(cells)
    return Shown(header, numeric, list(zip(*columns, strict=True)))


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    safe = table.copy()
    for name, column in table.items():
        if column.dtype.kind not in "fib":
            # Spreadsheets in many countries start a new cell at a semicolon too.
            texts = {
                v: re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", one_line(v)) for v in set(column)
            }
            safe[name] = column.map(texts)
    return safe.to_csv(index=False, float_format="%.7g", lineterminator="\n")


def to_markdown(shown: Shown) -> str:
    def line(cells: Any) -> str:
        escaped = (
            cell if number else re.sub(r"[\\`*_\[\]<>|&$~!#@:]", r"\\\g<0>", cell)
            for cell, number in zip(cells, shown.numeric, strict=True)
        )
        return f"| {' | '.join(escaped)} |\n"

    rule = "|" + "".join(" ---: |" if number else " --- |" for number in shown.numeric) + "\n"
    return line(shown.header) + rule + "".join(map(line, shown.rows))


def to_latex(shown: Shown) -> str:
    """A `tabular` for the booktabs package."""
    escapes = str.maketrans(_LATEX)

    def line(cells: Any) -> str:
        escaped = (
            cell.replace("-", "$-$") if number else cell.translate(escapes)
            for cell, number in zip(cells, shown.numeric, strict=True)
        )
        return " & ".join(escaped) + r" \\"

    alignment = "".join("r" if number else "l" for number in shown.numeric)
    top = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(shown.header), r"\midrule"]
    return "\n".join([*top, *map(line, shown.rows), r"\bottomrule", r"\end{tabular}", ""])
