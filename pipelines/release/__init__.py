"""From a trained bundle to a version, a champion and a bento."""
