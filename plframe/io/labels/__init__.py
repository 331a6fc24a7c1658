"""From label cells and columns to candidate sets, votes and true labels."""
