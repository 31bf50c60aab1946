"""From a downloaded file to trades: files > tables > rows > reader > matching > merging."""
