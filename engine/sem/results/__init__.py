"""What is read from a solution: errors, intervals, indices of fit, and the quality of its scales."""
