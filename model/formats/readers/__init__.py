"""One module for each named format. `model.formats` finds them here and says what each must have."""
