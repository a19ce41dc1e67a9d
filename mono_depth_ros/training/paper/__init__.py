"""The comparisons of Papa et al. 2023."""
