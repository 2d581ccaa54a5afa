# The files that an HTML report carries within it.
