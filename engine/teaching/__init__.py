"""What the lessons show: small experiments with known answers, and a search as panels of a figure."""
