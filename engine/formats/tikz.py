"""Draw panels as a LaTeX document that needs only TikZ. Nodes and edges are named and styled, to be edited by hand."""

import re
from collections.abc import Collection, Iterator, Sequence

from engine.core.graph import Edge, Graph
from engine.formats.panel import Panel
from engine.formats.picture import Points, drawn

_SPECIAL = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': "{''}"}
_SPECIAL |= {letter: f"\\{letter}" for letter in "#$%&_{}"} | {letter: f"${letter}$" for letter in "<>|"}
_SPECIAL |= {"→": r"$\rightarrow$", "↔": r"$\leftrightarrow$", "−": "$-$", "✕": r"$\times$", "α": r"$\alpha$"}
_SPECIAL |= {"′": "$'$", "←": r"$\leftarrow$", "↑": r"$\uparrow$", "↓": r"$\downarrow$"}
_SPECIAL |= {"↗": r"$\nearrow$", "↘": r"$\searrow$", "↙": r"$\swarrow$", "↖": r"$\nwarrow$"}
_HEAD = r"""% Compile this file, or copy the styles and a tikzpicture into yours. Names in other scripts need LuaLaTeX.
\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{tikz}
\usetikzlibrary{arrows.meta, fit, shapes.geometric}
\tikzset{
  graph/.style={x=0.5pt, y=-0.5pt, >=Stealth, font=\sffamily\scriptsize},
  measured/.style={draw, rounded corners=1pt, fill=white, minimum height=16pt, minimum width=20pt, inner sep=3pt},
  latent/.style={draw, ellipse, fill=blue!12, minimum size=19pt, inner sep=1pt},
  active/.style={draw=blue!70!black, very thick},
  changed/.style={fill=orange!30},
  new/.style={orange!80!black, very thick},
  ghost/.style={dotted},
  undetermined/.style={dashed},
  unit/.style={draw=violet, dashed, rounded corners=8pt},
  weight/.style={midway, fill=white, inner sep=1pt},
}
\pagestyle{empty}
\begin{document}
\noindent"""


def _text(text: str) -> str:
    return "".join(_SPECIAL.get(letter, letter) for letter in re.sub("[\x00-\x1f\x7f\ud800-\udfff]", " ", text))


def _point(point: Points) -> str:
    return f"({point[0]:.0f}, {point[1]:.0f})"


def _styles(**styles: bool) -> str:
    return "".join(f", {name}" for name, applies in styles.items() if applies)


def _picture(panel: Panel) -> Iterator[str]:
    drawing, graph = drawn(panel), panel.graph
    yield r"\begin{tikzpicture}[graph]"
    for name, number in drawing.index.items():
        styles = "latent" if name in graph.latents else "measured"
        styles += _styles(active=name in panel.active, changed=name in panel.changed, ghost=name in panel.ghosts)
        if name in panel.badges:
            styles += f", label={{[inner sep=1pt]above right:{{{_text(panel.badges[name])}}}}}"
        yield rf"  \node[{styles}] (n{number}) at {_point(drawing.centres[number])} {{{_text(panel.label(name))}}};"
    for edge, two_headed, control, label in drawing.routes:
        new, ghost = edge in (*panel.changed, *panel.causal), edge in (*panel.ghosts, *panel.biasing)
        styles = _styles(new=new, ghost=ghost and edge not in panel.causal, undetermined=edge in panel.undetermined)
        way = "--" if control is None else f".. controls {_point(control)} .."
        weight = f" node[weight] {{{_text(label)}}}" if label else ""
        tail, head = (drawing.index[name] for name in edge)
        tips = "-" if edge in panel.undetermined else "->"
        yield rf"  \draw[{'<->' if two_headed else tips + styles}] (n{tail}) {way} (n{head}){weight};"
    for group in panel.groups:
        yield rf"  \node[unit, fit={''.join(f'(n{drawing.index[name]})' for name in group)}] {{}};"
    if panel.title:
        yield rf"  \node[above] at (current bounding box.north) {{\bfseries {_text(panel.title)}}};"
    if caption := _text(" ".join(filter(None, panel.notes))):
        yield rf"  \node[below, text width=7cm, align=center] at (current bounding box.south) {{{caption}}};"
    yield r"\end{tikzpicture}"


def document(panels: Sequence[Panel]) -> str:
    return "\n".join([_HEAD, *(line for panel in panels for line in _picture(panel)), "\\end{document}\n"])


def write(graph: Graph, undetermined: Collection[Edge] = ()) -> str:
    return document([Panel(graph, undetermined=undetermined)])
