"""An experiment's answer and its chart."""

from collections.abc import Iterator
from typing import Any

from engine.evaluation import Experiment
from explorer.service.summary import Block, Charts, Table, Words

MODES = {"best": ("Best estimate", "circle", "solid"), "paper": ("As published", "square", "dash")}
MEASURES = {
    "f1": ("F1", "Precision and recall in one score: 1 when every arrow is found and none is invented."),
    "precision": ("Precision", "The share of the arrows found that are true."),
    "recall": ("Recall", "The share of the true arrows that are found."),
    "ordering_rate": ("Ordering", "Of the claims “a is an ancestor of b”, the share that are true."),
    "latent_error": ("Latent error", "How far off the number of latents is, as a share of the true number. 0 is best."),
}
_ENOUGH = 0.9


def summary(result: Experiment) -> Iterator[Block]:
    yield Words(conclusion(result).replace("**", ""))
    yield Charts([figure(result, "f1")], 340)
    yield Charts([figure(result, measure) for measure in MEASURES if measure != "f1"], 260)
    yield Table.of(result.runs)


def conclusion(result: Experiment) -> str:
    """Answer the page's question from the F1 of Best estimate."""
    means = result.summary("f1").query("mode == 'best'").set_index("rows")["mean"]
    lasting = [rows for rows in means.index if means.loc[rows:].min() >= _ENOUGH]
    if lasting:
        answer = f"Best estimate has a mean F1 of {_ENOUGH} or more from **{lasting[0]:,} rows** on, among these sizes."
    else:
        answer = f"At {means.index[-1]:,} rows, Best estimate has a mean F1 of only **{means.iloc[-1]:.2f}**."
    if result.exact["f1"] < 1:
        answer += f" Even exact tests score {result.exact['f1']:.2f} on this graph: the Draw page says what it lacks."
    return answer


def figure(result: Experiment, measure: str) -> dict[str, Any]:
    sizes = sorted(set(result.runs["rows"]))
    spread, traces = result.summary(measure), []
    for number, (mode, (title, symbol, dash)) in enumerate(MODES.items()):
        means, runs = spread[spread["mode"] == mode], result.runs[result.runs["mode"] == mode]
        color, aside = ("#3f7fe0", "#d9730d")[number], (0.96, 1.04)[number]
        shared = {"legendgroup": mode, "name": title}
        traces += [
            shared
            | {
                "x": runs["rows"] * aside,
                "y": runs[measure],
                "customdata": runs["seed"],
                "mode": "markers",
                "showlegend": False,
                "marker": {"color": color, "symbol": symbol, "size": 5, "opacity": 0.3},
                "hovertemplate": "seed %{customdata}: %{y:.2f}",
            },
            shared
            | {
                "x": means["rows"],
                "y": means["mean"],
                "mode": "lines+markers",
                "error_y": {"array": means["standard_error"], "thickness": 1.2},
                "line": {"color": color, "dash": dash},
                "marker": {"symbol": symbol, "size": 10},
                "hovertemplate": "%{x:,} rows: mean %{y:.2f}",
            },
        ]
    ends = {"x": [sizes[0] * 0.9, sizes[-1] * 1.1], "y": [result.exact[measure]] * 2}
    traces.append(ends | {"name": "Exact tests", "mode": "lines", "line": {"color": "#8a94a6", "dash": "dot"}})
    top = max(1, result.runs[measure].max(), result.exact[measure])
    layout = {
        "xaxis": {"type": "log", "title": {"text": "Rows"}, "tickvals": sizes, "tickformat": ",d"},
        "yaxis": {"title": {"text": MEASURES[measure][0]}, "range": [-0.04 * top, 1.05 * top]},
        "legend": {"orientation": "h", "y": 1.12},
    }
    return {"data": traces, "layout": layout}
