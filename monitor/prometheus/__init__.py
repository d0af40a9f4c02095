"""Gauges, alert rules, dashboards and backfill."""
