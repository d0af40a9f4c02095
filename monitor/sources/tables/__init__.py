"""Delta and Iceberg tables. Their libraries say which files count, and the engine reads those files."""
