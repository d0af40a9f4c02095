"""The one query, and the engines and readers under it."""
