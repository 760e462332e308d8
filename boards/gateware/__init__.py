"""The design that every board shares."""
