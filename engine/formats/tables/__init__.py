"""Read tables as spreadsheets, survey tools and statistics programs save them.

`splitting`, `workbook` or `binary` turns a file into rows. `sheet` finds the header and the data among them, with
`headings` and `matrices`. `columns` reads the cells as written, with `numbers`. `coding` then applies the user's
`options` to each of the `drafts`, and works out the rest with `answers`, `gap_codes`, `roles` and `design`. `table`
puts these together, and has `notes`.
"""
