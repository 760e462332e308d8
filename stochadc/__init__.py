"""Digital backends for redundant flash ADCs."""
