"""The three stages and the edits."""
