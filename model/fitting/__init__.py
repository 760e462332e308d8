"""What a record shows about its input and its converter: the waveform, the code density, each comparator."""
