"""One module for each row, named as on the command line.

Each has `comparisons(setup: Setup) -> Iterator[Comparison]`. A comparison is measured before the next is
asked for.
"""
