"""From a file or a DataFrame to a table of cells."""
