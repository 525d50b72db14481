"""The recipe of the illustration look's weights."""
