"""Records and chooses the tests of pytest and unittest."""
