"""Files, databases and DataFrames as typed rows, and what has changed in them."""
