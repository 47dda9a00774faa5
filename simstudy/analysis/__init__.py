"""One's own data: cluster, validate, describe, predict, and learn which method to trust."""
