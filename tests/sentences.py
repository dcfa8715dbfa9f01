"""Lists the sentences that the source can show, with a gap for each figure or name.

Run `python -m tests.sentences [FOLDER...]` to read them away from the code.
"""

import ast
import re
import sys
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "ovdiag"
GAP = "<…>"


def _text(node):
    if isinstance(node, ast.JoinedStr):
        return "".join(
            part.value if isinstance(part, ast.Constant) else GAP for part in node.values
        )
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _texts(node):
    is_docstring = isinstance(node, ast.Expr) and _text(node.value) is not None
    if (text := _text(node)) is not None:
        yield text
    if not is_docstring:
        for child in ast.iter_child_nodes(node):
            if not (text and isinstance(child, ast.Constant)):
                yield from _texts(child)


def texts_by_file(*folders):
    """Keys and flags are single words, so a text needs two."""
    files = sorted(file for folder in folders or [""] for file in (SOURCE / folder).rglob("*.py"))
    return {
        file.relative_to(SOURCE).as_posix(): [
            text
            for text in dict.fromkeys(_texts(ast.parse(file.read_bytes())))
            if re.search(rf"[A-Za-z]{{2}}[.,:]? (\w|{GAP})|{GAP} [a-z]{{3}}", text)
        ]
        for file in files
    }


if __name__ == "__main__":
    for name, texts in texts_by_file(*sys.argv[1:]).items():
        if texts:
            print(f"\n{name}", *texts, sep="\n  ")
