"""The stored notes of site-risk models, with their uploads and their sites."""
