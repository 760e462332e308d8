"""Where the table is in a file of each format, and what its columns mean."""
