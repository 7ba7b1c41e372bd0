"""Train a flow to recover the hidden sources and watch it, compare choices, or see the paper's figures."""

from engine.crl import check_graph
from explorer.my_work import earlier
from explorer.shell.workspace import workspace
from explorer.text import shown_errors
from explorer.train import comparison, controls, live, own, reproduction
from explorer.widgets.training import VIEW, path

current = workspace()
current.suggest("crl_fig1c")
path(VIEW.value)
earlier.offer()

if VIEW.value == "paper":
    reproduction.show()
else:
    with shown_errors():
        plan, table = controls.show(current), None
        check_graph(plan.material.graph)
        if plan.material.kind == controls.OWN:
            plan, table = own.show(current, plan)
        (comparison if VIEW.value == "compare" else live).show(plan, table)
