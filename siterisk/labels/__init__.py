"""What a label is about, and what people can do to labels."""
