"""Several spatial fits of one electorate: trends, prediction and pooled validation."""
