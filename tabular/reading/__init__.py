"""Files and inline data in, one kind of data frame out."""
