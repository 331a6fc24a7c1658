"""The built-in encoders, one method a file. PyTorch is imported only to encode."""
