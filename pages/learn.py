"""The lesson on PO-LiNGAM: one table, from the first look at it to the whole algorithm."""

from explorer.learn import ALGORITHM
from explorer.shell import navigation, upgrade
from explorer.shell.workspace import workspace

if upgrade.moved_to_the_short_lesson(workspace().settings):
    navigation.go("learn_auxiliaries")
ALGORITHM.show()
