"""Scripts for contributors. Users get none of them."""
