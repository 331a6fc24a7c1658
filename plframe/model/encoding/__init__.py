"""From text, pictures and huge sparse matrices to dense columns of numbers."""
