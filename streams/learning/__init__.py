"""What the training of every predictor shares."""
