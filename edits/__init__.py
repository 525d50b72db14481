"""Changing part of a finished picture, and keeping every other pixel."""
