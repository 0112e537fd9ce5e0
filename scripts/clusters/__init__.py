"""What the real deployers give each cluster of a repository, before and after lbfix."""
