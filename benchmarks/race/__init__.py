"""Every kind and interface beside its best alternative, in one run."""
