"""From a downloaded file to trades: files, tables, columns, rows, matching and merging, in that order."""
