"""All the models side by side: tasks -> runs -> scores -> figures and a report."""
