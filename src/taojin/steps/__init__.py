"""The steps of a recipe: a folder for each layer, a file for each step."""
