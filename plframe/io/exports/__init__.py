"""What labelling tools write, a tool a file. Each turns its export into one vote a row."""
