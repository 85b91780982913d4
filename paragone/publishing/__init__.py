"""The static site: boards that anyone can see, hear and check."""
