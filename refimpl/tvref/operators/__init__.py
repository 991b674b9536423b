"""One short function an operator, in modules by family. The registry finds them by itself."""
