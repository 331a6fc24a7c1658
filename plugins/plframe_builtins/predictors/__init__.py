"""The built-in predictors, one method a file."""
