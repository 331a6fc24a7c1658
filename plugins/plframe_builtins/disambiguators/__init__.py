"""The built-in disambiguators, one method a file."""
