"""What a calibrated core's other ports must give, and the stimulus that exercises them."""
