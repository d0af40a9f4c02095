"""Floors, drift and incidents, as pure functions of window summaries."""
