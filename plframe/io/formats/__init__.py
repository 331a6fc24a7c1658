"""From a file's bytes to a table or to arrays, a format a file."""
