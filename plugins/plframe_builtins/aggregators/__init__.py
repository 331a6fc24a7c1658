"""The built-in aggregators, one method a file."""
