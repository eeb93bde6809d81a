"""How a table is laid out. Each layout is one function from a sheet to the roles of its columns."""
