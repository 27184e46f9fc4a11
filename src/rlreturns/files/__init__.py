"""Reading tables and writing files atomically."""
