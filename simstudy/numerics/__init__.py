"""Array routines that several families of components share."""
