"""What a model's outputs mean: classes, boxes or a mask, and whether two models agree on them."""
