"""What broke, and what to do about it."""
