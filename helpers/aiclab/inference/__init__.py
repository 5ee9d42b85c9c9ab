"""What follows from fits: rankings, intervals, contrasts and tests."""
