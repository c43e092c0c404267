"""Times, event logs, and streams on a clock."""
