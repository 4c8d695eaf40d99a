"""From a request to the call that answers it."""
