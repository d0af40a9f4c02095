"""From a config and the clock to results."""
