"""The three stages, and the functions that part and join their layers."""
