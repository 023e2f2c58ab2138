"""An outline as aligned Unicode text."""

from collections.abc import Sequence
from itertools import zip_longest

from matcalc.printing.layout import LEADS, Page, SetRow
from matcalc.printing.outline import Block, Display, Heading, Paragraph, Row, Words
from matcalc.printing.textbook import MARK, TIE, UNMARK
from matcalc.printing.unicode import columns

_GUTTER = 4
_LEAST_REASON = 30


def finished(text: str, colour: bool = False) -> str:
    on, off = ("\x1b[1;36m", "\x1b[0m") if colour else ("⟦", "⟧")
    return text.replace(TIE, " ").replace(MARK, on).replace(UNMARK, off)


class TextPage(Page):
    gap = space = 1
    indent = 5
    dot = f"·{TIE}"
    colour = False

    def measure(self, formula: str) -> float:
        marks = 0 if self.colour else formula.count(MARK) + formula.count(UNMARK)
        return max(map(columns, formula.split("\n"))) + marks

    def measure_words(self, text: str) -> float:
        return columns(text)

    def opening(self, row: Row) -> str:
        return TIE * (4 if row.role.startswith("substep") else 2) + LEADS[row.role] + TIE

    def going_on(self, line: str) -> str:
        return "    " + line

    def prose(self, words: Words, room: float) -> list[str]:
        return ["".join(run.text for run in line) for line in self.wrapped(words, room)]

    def _formula(self, row: SetRow, margin: int) -> list[str]:
        """A matrix written out takes several lines, and its left side stands by the middle one."""
        lines = row.lines
        middle = 0
        if "\n" in lines[0]:
            relation, _, grid = lines[0].partition(TIE)
            cells = grid.split("\n")
            middle = (len(cells) - 1) // 2
            lines = [f"{relation if n == middle else ' '} {line}" for n, line in enumerate(cells)]
        lefts = [row.left if n == middle else "" for n in range(len(lines))]
        return [
            " " * (margin - int(self.measure(left))) + f"{left} " * (margin > 0) + line
            for left, line in zip(lefts, lines, strict=True)
        ]

    def display(self, display: Display) -> list[str]:
        rows = self.rows(display.rows)
        margin = int(max(self.measure(row.left) for row in rows))
        formulas = [self._formula(row, margin) for row in rows]
        widths = [int(max(map(self.measure, formula))) for formula in formulas]
        beside = [width for width, row in zip(widths, rows, strict=True) if row.row.reason]
        limit = int(self.width) - _LEAST_REASON - _GUTTER
        column = _GUTTER + max((width for width in beside if width <= limit), default=limit)
        lines = []
        for row, formula, width in zip(rows, formulas, widths, strict=True):
            reason = self.prose(row.row.reason, self.width - column)
            start = max(column, width + _GUTTER)
            if any(start + self.measure(line) > self.width for line in reason):
                start, reason = column, [""] * len(formula) + reason
            for left, right in zip_longest(formula, reason, fillvalue=""):
                lines.append(left + " " * (start - int(self.measure(left))) + right if right else left)
        return lines

    def text(self, blocks: Sequence[Block]) -> str:
        lines = []
        for before, block in zip([None, *blocks], blocks, strict=False):
            runs_on = isinstance(before, Paragraph) and isinstance(block, Paragraph)
            if before and not runs_on and not isinstance(before, Heading):
                lines.append("")
            lines += (
                self.display(block) if isinstance(block, Display) else self.prose(block.words, self.width)
            )
        return finished("".join(f"{line}\n" for line in lines), self.colour)
