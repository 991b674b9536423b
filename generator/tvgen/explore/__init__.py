"""`tvgen explore`: a search for failures among cases drawn at random."""
