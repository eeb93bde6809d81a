"""From the cells of one column to numbers, answers, names or times."""
