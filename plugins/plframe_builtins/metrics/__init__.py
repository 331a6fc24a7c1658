"""The built-in metrics, one method a file."""
