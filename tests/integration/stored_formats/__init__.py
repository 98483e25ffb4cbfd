"""A data folder of each format, which every later release must open."""
