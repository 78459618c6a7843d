"""Charts into pictures. Only the drawing processes import this, and with it matplotlib."""
