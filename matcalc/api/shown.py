"""What every printable answer shares: `print` shows it in Unicode, and a notebook typesets it."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from matcalc.limits import guarded

if TYPE_CHECKING:
    from matcalc.printing.render import Options


class Shown(ABC):
    @abstractmethod
    def _render(self, format: str, options: "Options") -> str: ...

    def render(self, format: str = "text", **style: Any) -> str:
        """As text, latex, markdown, json, or tex for a whole document. See `matcalc.render` for the style."""
        from matcalc.printing.render import Options

        with guarded():
            return self._render(format, Options(**style))

    def __repr__(self) -> str:
        return self.render().rstrip("\n")

    def _repr_markdown_(self) -> str:
        return self.render("markdown")

    def _repr_latex_(self) -> str:
        return self.render("latex")
