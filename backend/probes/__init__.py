"""Small plans that find out how a GPU computes, and how fast it can."""
