"""From a study file and overrides to a validated design."""
