"""What test_docs.py needs to follow the README and the pages of docs/."""
