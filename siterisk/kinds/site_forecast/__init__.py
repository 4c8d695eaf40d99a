"""The site-forecast kind: where next week's accident is likeliest."""
