"""Tables from no known platform: a row for each student, event or mark."""
