"""The scheduled worker and its HTTP server."""
