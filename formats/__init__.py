"""Tensors, masks and files, in and out. Inside the package a picture is a uint8 array."""
