"""PDF, through the TeX that is installed."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from matcalc.errors import MatcalcError

_SECONDS = 120


def compiled(document: str) -> bytes:
    program = shutil.which("pdflatex")
    if program is None:
        raise MatcalcError(
            "a PDF needs pdflatex, which is not installed: install TeX Live or MiKTeX, or write a .tex file"
        )
    command = [program, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "matcalc.tex"]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, command[-1])
        source.write_text(document, encoding="utf-8")
        try:
            run = subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise MatcalcError(
                f"pdflatex did not finish in {_SECONDS} s: write a .tex file instead"
            ) from None
        if run.returncode:
            causes = re.findall(r"^! (.*)", run.stdout.decode(errors="replace"), re.MULTILINE)
            raise MatcalcError(f"pdflatex failed: {causes[0] if causes else f'exit status {run.returncode}'}")
        return source.with_suffix(".pdf").read_bytes()
