"""Changed copies of a model, and the frames that calibrate and judge them."""
