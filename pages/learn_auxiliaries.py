"""The short lesson on auxiliaries."""

from explorer.learn import AUXILIARIES

AUXILIARIES.show()
