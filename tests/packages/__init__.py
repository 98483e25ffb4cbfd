"""The slow checks of the ways to install freshet: `make test-packages`."""
