"""Training the stage networks from folders of pictures."""
