"""Draws the text of a tile program from a seed."""
