"""One module for each view: it reads the view's settings, calls the library and returns what to draw."""
