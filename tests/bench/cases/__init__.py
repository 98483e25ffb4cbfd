"""One module a benchmark, with `add_arguments(parser)` and `run(options, work) -> Report`."""
