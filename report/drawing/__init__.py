"""Charts into pictures. Only the drawing process imports this, and with it matplotlib."""
