"""The one query, and the engines that run it: DuckDB with NumPy here, or a cluster."""
