"""The search's inner loops, compiled by Numba. They see only arrays, and the modules above give them meaning.

A search fits hundreds of graphs of a few dozen parameters each, where a NumPy call costs more than its arithmetic.
The loops are written out, as array expressions take Numba far longer to compile.
"""
