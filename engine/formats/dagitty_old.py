"""DAGitty's old syntax: lines of `name status @x,y`, a blank line, then each node's children or a 0/1 matrix."""

import re
from urllib.parse import unquote

from engine.core.graph import Edge
from engine.formats.dagitty import MARKS
from engine.formats.draft import Draft
from engine.formats.source import excerpt

VERTEX = re.compile(r"\s*([^\s{}\[\]<>;]+)\s+(1|[EOAUS]{1,3})(?:\s*@(\S+))?\s*")


def read(text: str, draft: Draft) -> None:
    lines = iter(enumerate(text.split("\n"), 1))
    for number, line in lines:
        draft.place = f"Line {number}"
        if not line.strip():
            if draft.nodes:
                break
            continue
        vertex = VERTEX.fullmatch(line)
        if not vertex:
            raise draft.error(f"{excerpt(line)} is no node. Write 'name 1', and leave a blank line before the edges.")
        name = draft.node(unquote(vertex[1]), latent="U" in vertex[2])
        for letter in vertex[2].lower():
            if letter in MARKS:
                draft.mark(name, MARKS[letter])
        if vertex[3]:
            draft.position(name, vertex[3])

    names = list(draft.nodes)
    rows = [(number, [word for word in line.split() if word[0] != "@"]) for number, line in lines if line.strip()]
    is_matrix = all(word in ("0", "1") for _, words in rows for word in words) and not {"0", "1"} <= set(names)
    if rows and is_matrix and {len(rows), *(len(words) for _, words in rows)} != {len(names)}:
        draft.place = f"Line {rows[0][0]}"
        raise draft.error(f"The matrix needs {len(names)} rows of {len(names)} numbers, one for each node.")
    arrows: dict[Edge, str] = {}
    for index, (number, words) in enumerate(rows):
        draft.place = f"Line {number}"
        if is_matrix:
            words = [names[index], *(name for name, word in zip(names, words, strict=True) if word == "1")]
        else:
            words = [draft.declared(unquote(word)) for word in words]
        arrows.update({(words[0], child): draft.place for child in words[1:]})
    for (parent, child), draft.place in arrows.items():
        draft.edge(parent, "<->" if (child, parent) in arrows else "->", child)
