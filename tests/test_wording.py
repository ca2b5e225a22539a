import ast
import re
from pathlib import Path

import labeler
from labeler.wording import without_flags


def test_no_message_outside_the_command_line_keeps_a_flag():
    root = Path(labeler.__file__).parent
    served = [path for part in ("pools", "service", "web") for path in (root / part).rglob("*.py")]
    kept = [
        f"{path.name}: {node.value}"
        for path in served
        for tree in [ast.parse(path.read_text())]
        for docs in [{id(each.value) for each in ast.walk(tree) if isinstance(each, ast.Expr)}]
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in docs
        if re.search(r"(^| |\()--(?!class-)[a-z]+\b", without_flags(node.value))
    ]
    assert kept == []
