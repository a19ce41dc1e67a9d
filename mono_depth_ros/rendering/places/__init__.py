"""Seeded layouts of rooms, land and seabeds, and where cameras stand in them."""
