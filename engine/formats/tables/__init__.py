"""Tables as spreadsheets and statistics programs save them.

`delimited` and `binary` turn a file into rows, `sheet` finds the header and the data among them, `numbers` reads the
cells, `columns` says what each column is, and `table` puts these together.
"""
