"""Files and lines to event logs, and tables to files."""
