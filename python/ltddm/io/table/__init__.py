"""Tables and logs. Bytes become a grid of cells, a schema is inferred once, and then applied."""
