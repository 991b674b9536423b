"""Works out what a right backend may answer."""
