"""From the network's guess to metres: sensor readings, and the filter that weighs them."""
