"""The recipe of the network that finds silhouettes."""
