"""The rows that every kind trains on."""
