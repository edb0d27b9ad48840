"""The matrix, as a terminal shows it and in each format that the suite writes."""
