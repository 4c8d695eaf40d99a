"""An example of a package that adds a kind and a severity contender to siterisk."""
