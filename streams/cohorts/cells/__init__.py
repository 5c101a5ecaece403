"""What the text in a cell means. Each function takes the distinct values of a column."""
