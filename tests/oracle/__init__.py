"""Answers recorded from other engines, and the programs that record them."""
