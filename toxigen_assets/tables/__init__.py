"""Reading and writing users' files, and the public sets."""
