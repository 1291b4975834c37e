"""Sources with rows and columns. Each kind is a `Table`, and `Rows` makes samples of any."""
