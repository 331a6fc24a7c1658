"""The built-in solvers, one method a file."""
