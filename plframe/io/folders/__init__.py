"""A folder as a table: of pictures, recordings or texts by class, or of a table's parts."""
