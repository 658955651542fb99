"""`ussl study`: pretrained against not, as a grid of runs through a bundle's own configs."""
