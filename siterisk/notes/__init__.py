"""What people do with stored notes, by command or by route."""
