"""Tables as spreadsheets, survey tools and statistics programs save them.

A file becomes rows in `delimited`, `workbook` or `binary`. `sheet` finds the header and the data among them, with
`headings` and `matrices`. `columns` reads the cells as written, with `numbers`. `coding` then applies the user's
`options` to each of the `drafts`, and works out the rest with `answers`, `gap_codes`, `roles` and `design`.
`table` puts these together, and has `notes`.
"""
