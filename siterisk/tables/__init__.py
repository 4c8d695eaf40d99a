"""Tables of text: reading them from files, understanding their cells and writing them back."""
