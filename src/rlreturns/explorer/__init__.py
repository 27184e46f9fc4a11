"""The explorer: a local page on which to see what gamma does. It shows numbers, and the library computes them."""
