"""The model: a table of parameters, its place in the matrices, and the values that it allows."""
