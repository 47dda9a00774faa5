"""The values and roles that every other package builds on."""
